"""The same functions in each language."""

PYTHON = r"""# coding: utf-8
import collections, datetime, decimal, os, random, sys, time, uuid

calls = []


class OutOfStock(Exception):
    pass


class Money(object):
    def __init__(self):
        self.cents = 5


def price(unit_price, qty): return unit_price * qty
def whole(order): return order["qty"] + 1
def same(value): return value
def push(items):
    items.append(3)
    return len(items)
def push_then_refuse(items):
    items.append(3)
    raise ValueError("no")
def count():
    calls.append(1)
    return len(calls)
def noisy():
    print('{"id": "ask-1", "output": 1}')
    os.system("echo '{}'; cat")
    return 7
def refuse(): raise ValueError("negative qty")
def refuse_own(): raise OutOfStock("A-1")
def refuse_mapped(): raise ValueError("closed on Sundays")
def crash(): return None + 1
def divide(): return 1 // 0
def incomplete():
    import no_such_module
def leave(): sys.exit(3)
def now(): return [int(time.time()), datetime.date.today().isoformat()]
def luck(): return [random.random(), str(uuid.uuid4())]
def values():
    return {
        "sum": 0.1 + 0.2, "text": u"é🎉", "bytes": bytearray([255, 0]), "nan": float("nan"), "yes": True, "none": None,
        "object": Money(), "lazy": (n for n in (1, 2)), "set": {10, 9}, "day": datetime.date(2025, 1, 31),
        "long": 2**62 + 1,
    }
def opaque(): return lambda: 1
"""
JAVASCRIPT = r"""
let calls = 0;
class OutOfStock extends Error {}
class Money { cents = 5 }
class Sealed { #cents = 5; kind = "money"; cents() { return this.#cents } }
function price(unitPrice /* (cents), */, qty = Math.max(1, 2)) { return unitPrice * qty }
const whole = ({ qty }) => qty + 1;
const same = async (value) => { await new Promise((done) => setTimeout(done, 1)); return value };
const push = (items) => items.push(3);
function pushThenRefuse(items) { items.push(3); throw new RangeError("no") }
const count = () => (globalThis.seen = (globalThis.seen ?? 0) + 1) * ++calls;
function noisy() { fs.writeSync(1, '{"id": "ask-1", "output": 1}\n'); console.log("{}"); return 7 }
function refuse() { throw new Error("negative qty") }
function refuseOwn() { throw new OutOfStock("A-1") }
function refuseMapped() { throw "closed on Sundays" }
const crash = () => JSON.parse("null").qty;
function divide() { throw Object.assign(new Error("by zero"), { name: "arithmetic" }) }
const incomplete = () => noSuchFunction();
const leave = () => process.exit(3);
const now = () => [Date.now() / 1000, new Date().toISOString().slice(0, 10)];
const luck = () => [Math.random(), crypto.randomUUID()];
const values = () => ({
  sum: 0.1 + 0.2, text: "é🎉", bytes: Buffer.from([255, 0]), nan: NaN, yes: true, none: null, object: new Money(),
  lazy: (function* () { yield* [1, 2] })(), set: new Set([10, 9]), day: new Date("2025-01-31"), long: 2n ** 62n + 1n,
});
const opaque = () => new Sealed();
"""
_NAMES = (
    "{ price, whole, same, push, pushThenRefuse, count, noisy, refuse, refuseOwn, refuseMapped, crash, divide, "
    "incomplete, leave, now, luck, values, opaque }"
)
COMMON_JS = f'const fs = require("fs");{JAVASCRIPT}module.exports = {_NAMES};'
ES_MODULE = f'import fs from "node:fs";{JAVASCRIPT}export {_NAMES};'
TYPESCRIPT = ES_MODULE.replace("let calls = 0", "enum Start { None }\nlet calls: number = Start.None")
PERL = r"""package Shop;
use strict;
use Math::BigInt;
my $calls = 0;
our @seen;
sub price { my ($unit_price, $qty) = @_; return $unit_price * $qty }
sub whole { my $order = shift; return $order->{qty} + 1 }
sub same { return $_[0] }
sub push_ { my ($items) = @_; return push @$items, 3 }
sub push_then_refuse { push @{ $_[0] }, 3; die "no\n" }
sub count { return ++$calls }
sub count_globally { return push @seen, 1 }
sub noisy { print qq({"id": "ask-1", "output": 1}\n); system "echo '{}'; cat"; return 7 }
sub refuse { die "negative qty" }
sub refuse_own { die bless {}, 'Shop::OutOfStock' }
sub refuse_mapped { die "closed on Sundays\n" }
sub crash { my $order = 5; return $order->{qty} }
sub divide { my $zero = 0; return 1 / $zero }
sub incomplete { no_such_sub() }
sub leave { exit 3 }
sub now { my @t = localtime; return time, sprintf '%d-%02d-%02d', $t[5] + 1900, $t[4] + 1, $t[3] }
sub luck { return rand }
sub one { my @found = (1);
    return @found;
}
sub values_ {
    return {
        sum => 0.1 + 0.2, text => "é🎉", bytes => "\xff\0", nan => 9**9**9 / 9**9**9, yes => JSON::PP::true(),
        none => undef, object => bless({ cents => 5 }, 'Money'), lazy => [1, 2], set => [9, 10], day => '2025-01-31',
        long => Math::BigInt->new(2)**62 + 1,
    };
}
sub opaque { return sub { 1 } }
1;
"""
PHP = r"""<?php
namespace Shop;
class OutOfStock extends \Exception {}
class Money { private $cents = 5; }
function price($unit_price, $qty = 2) { return $unit_price * $qty; }
function whole(array $order) { return $order['qty'] + 1; }
function same($value) { return $value; }
function push(array &$items) { return array_push($items, 3); }
function push_then_refuse(&$items) { $items[] = 3; throw new \DomainException('no'); }
function count() { static $calls = 0; return ++$calls; }
function noisy() { echo '{"id": "ask-1", "output": 1}', "\n"; fwrite(STDOUT, "{}\n"); return 7; }
function refuse() { throw new \InvalidArgumentException('negative qty'); }
function refuse_own() { throw new OutOfStock('A-1'); }
function refuse_mapped() { die('closed on Sundays'); }
function crash() { return [] + 1; }
function divide() { return 1 % 0; }
function incomplete() { return no_such_function(); }
function leave() { exit(3); }
function now() { return [time(), date('Y-m-d', strtotime('+1 hour'))]; }
function luck() { return [mt_rand(), uniqid(), random_int(1, 10 ** 9)]; }
function values() {
    return [
        'sum' => 0.1 + 0.2, 'text' => 'é🎉', 'bytes' => "\xff\0", 'nan' => NAN, 'yes' => true, 'none' => null,
        'object' => new Money(), 'lazy' => (function () { yield 1; yield from [2]; })(), 'set' => [9, 10],
        'day' => new \DateTime('2025-01-31'), 'long' => 2 ** 62 + 1,
    ];
}
function opaque() { return function () {}; }
"""
JAVA = r"""package shop;
import java.time.LocalDate;
import java.util.*;
import java.util.stream.Stream;

public class Shop {
    static class OutOfStock extends RuntimeException {}
    static class Counter { static int calls; }
    record Money(int cents) {}
    record Order(int qty) {}
    static int price(int unitPrice, int qty) { return unitPrice * qty; }
    static double price(double unitPrice, double qty) { return -1; }
    int whole(Order order) { return order.qty() + 1; }
    static Object same(Object value) { return value; }
    static int push(List<Integer> items) { items.add(3); return items.size(); }
    static void pushThenRefuse(List<Integer> items) { items.add(3); throw new IllegalStateException("no"); }
    static int count() { return ++Counter.calls; }
    static int noisy() { System.out.println("{\"id\": \"ask-1\", \"output\": 1}"); return 7; }
    static void refuse() { throw new IllegalArgumentException("negative qty"); }
    static void refuseOwn() { throw new OutOfStock(); }
    static void refuseMapped() { throw new RuntimeException("closed on Sundays"); }
    static int crash() { return System.getenv("ABSENT").length(); }
    static int divide() { return 1 / "".length(); }
    static void incomplete() throws Exception { Class.forName("no.Such"); }
    static void leave() { System.exit(3); }
    static List<Object> now() { return List.of(System.currentTimeMillis() / 1000, LocalDate.now().toString()); }
    static List<Object> luck() { return List.of(Math.random(), UUID.randomUUID()); }
    static Map<String, Object> values() {
        Map<String, Object> all = new HashMap<>(Map.of(
            "sum", 0.1 + 0.2, "text", "é🎉", "bytes", new byte[] {-1, 0}, "nan", Double.NaN, "yes", true,
            "object", new Money(5), "lazy", Stream.of(1, 2), "set", Set.of(10, 9), "day", LocalDate.of(2025, 1, 31),
            "long", (1L << 62) + 1));
        all.put("none", Optional.empty());
        return all;
    }
    static Runnable opaque() { return () -> {}; }
}
"""
