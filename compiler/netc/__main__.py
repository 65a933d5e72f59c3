from netc.cli import main

main(prog_name="netc")
