"""Breaks a long expression over lines, at its outermost brackets."""

import ast

from netc.emit.literals import WIDTH


def wrapped(prefix: str, text: str, indent: int, suffix: str = "") -> list[str]:
    """The lines of `prefix + text + suffix`. Without a prefix, the text is a call or stands in brackets."""
    margin = " " * indent
    if len(margin + prefix + text + suffix) <= WIDTH:
        return [margin + prefix + text + suffix]
    tree, source = ast.parse(text, mode="eval").body, text.encode()

    def text_of(node: ast.expr) -> str:
        return source[node.col_offset : node.end_col_offset].decode()

    def text_after(node: ast.expr) -> str:
        """A node leaves out its own brackets, so those are skipped."""
        return source[node.end_col_offset :].decode().lstrip(")")

    def bracketed(opening: str, inside: list[str]) -> list[str]:
        whole = f"{margin}    {text[len(opening) : -1]}"
        lines = [whole] if len(whole) <= WIDTH else inside
        return [margin + prefix + opening, *lines, f"{margin}){suffix}"]

    def listed(items: list[tuple[str, ast.expr]]) -> list[str]:
        return [line for label, item in items for line in wrapped(label, text_of(item), indent + 4, ",")]

    match tree:
        case ast.Call(function, [ast.GeneratorExp(term)]):
            loops = f"{margin}   {text_after(term)[:-1]}"
            return bracketed(f"{text_of(function)}(", [*wrapped("", text_of(term), indent + 4), loops])
        case ast.Call(function, args, keywords) if len(margin + prefix + text_of(function)) < WIDTH:
            items = [("", each) for each in args] + [(f"{each.arg}=", each.value) for each in keywords]
            return bracketed(f"{source[: function.end_col_offset].decode()}(", listed(items))
        case ast.Tuple(elements):
            return bracketed("(", listed([("", each) for each in elements]))
        case _ if prefix or text_of(tree) != text:
            return [f"{margin}{prefix}(", *wrapped("", text_of(tree), indent + 4), f"{margin}){suffix}"]
        case ast.Subscript(ast.Call() as call, index):
            return wrapped("", text_of(call), indent, f"[{text_of(index)}]{suffix}")
        case ast.UnaryOp(ast.USub() | ast.Invert()):
            return wrapped(text[0], text[1:], indent, suffix)
        case ast.BinOp(left) | ast.Compare(left):
            rest = text_after(left)
            symbol, right = rest.split(maxsplit=1)
            first = wrapped("", text.removesuffix(rest), indent)
            return [*first, *wrapped(f"{symbol} ", right, indent, suffix)]
    return [margin + text + suffix]
