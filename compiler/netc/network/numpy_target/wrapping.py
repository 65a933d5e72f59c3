"""Breaks a long expression over lines, at its outermost brackets."""

import ast

from netc.emit.literals import WIDTH


def wrapped(prefix: str, text: str, indent: int, suffix: str = "") -> list[str]:
    margin = " " * indent
    if len(margin + prefix + text + suffix) <= WIDTH:
        return [margin + prefix + text + suffix]
    tree, source = ast.parse(text, mode="eval").body, text.encode()

    def text_of(node: ast.expr | ast.keyword) -> str:
        return source[node.col_offset : node.end_col_offset].decode()

    if isinstance(tree, ast.Call) and len(margin + prefix + text_of(tree.func)) < WIDTH:
        opening = f"{source[: tree.func.end_col_offset].decode()}("
        items = [("", each) for each in tree.args] + [(f"{each.arg}=", each.value) for each in tree.keywords]
    elif isinstance(tree, ast.Tuple):
        opening, items = "(", [("", each) for each in tree.elts]
    elif prefix:
        return [f"{margin}{prefix}(", *wrapped("", text, indent + 4), f"{margin}){suffix}"]
    elif isinstance(tree, ast.Subscript) and isinstance(tree.value, ast.Call):
        return wrapped("", text_of(tree.value), indent, f"[{text_of(tree.slice)}]{suffix}")
    elif isinstance(tree, ast.BinOp):
        # The left operand may end in brackets that its node leaves out.
        rest = source[tree.left.end_col_offset :].decode().lstrip(")")
        return [*wrapped("", text.removesuffix(rest), indent), margin + rest.lstrip() + suffix]
    else:
        return [margin + text + suffix]
    lines = [f"{margin}    {text[len(opening) : -1]}"]
    if len(lines[0]) > WIDTH:
        lines = [line for label, item in items for line in wrapped(label, text_of(item), indent + 4, ",")]
    return [margin + prefix + opening, *lines, f"{margin}){suffix}"]
