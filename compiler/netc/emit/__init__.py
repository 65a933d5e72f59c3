"""What every generator shares: names, literals, templates and the linker."""
