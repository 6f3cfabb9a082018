"""Reading and writing one number for each lane, at places that are listed as 32-bit integers."""

from specc_native.gradient.loop import JOIN
from specc_native.machine.assembly import FunctionText, type_text
from specc_native.machine.graph import Value


def place(code: FunctionText, places: Value, lane: int = 0) -> Value:
    source = code.typed(code.address(places, lane, "i32"))
    narrow = code.operand(code.instruction(f"load i32, {source}, align 4", "int"))
    return code.instruction(f"zext i32 {narrow} to i64", "int")


def gather(code: FunctionText, memory: Value, places: Value, width: int, inline: bool) -> Value:
    """Lane by lane, which is no slower than the processors' own gathers. Written out, it is slow to compile."""
    if inline:
        return code.vector([code.load(memory, place(code, places, lane)) for lane in range(width)])
    name = f"gather{width}"
    if not code.module.has(name):
        with code.module.function(name, "real", ["pointer", "pointer"], lanes=width) as own:
            own.give(gather(own, own.arguments[0], own.arguments[1], width, inline=True))
    call = f"call {type_text('real', width)} @{name}({code.typed(memory)}, {code.typed(places)})"
    return code.instruction(call, "real", width)


def scatter(code: FunctionText, how: str, memory: Value, places: Value, items: Value, width: int, inline: bool) -> None:
    if inline:
        for lane in reversed(range(width)):  # a lane that has run out has the first one's place, so that goes last
            at, item = place(code, places, lane), code.lane(items, lane)
            code.store(memory, at, item if how == "store" else JOIN[how](code.load(memory, at), item))
        return
    name = f"scatter_{how}{width}"
    if not code.module.has(name):
        with code.module.function(name, None, ["pointer", "pointer", "real"], lanes=width) as own:
            scatter(own, how, own.arguments[0], own.arguments[1], own.arguments[2], width, inline=True)
    code.call(name, memory, places, items)
