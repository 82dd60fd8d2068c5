<?php
// PHP's values to JSON and back. What cannot be seen whole is refused, never cut down.
namespace Likewise;

const DEEPEST = 90;
const MOST_ITEMS = 1000000;

/** The case is a fault, for this reason. */
class Unusable extends \Exception
{
}

function typed($value)
{
    if (!is_array($value)) {
        return $value;
    }
    $value = array_map('Likewise\typed', $value);
    switch (count($value) === 1 ? (string) key($value) : '') {
        case '$decimal':
            return 0 + current($value);
        case '$date':
        case '$datetime':
            return new \DateTimeImmutable(current($value));
        case '$bytes':
            return base64_decode(current($value));
        case '$set':
            return current($value);
    }
    return $value;
}

function quoted(string $text): string
{
    return json_encode($text, JSON_INVALID_UTF8_SUBSTITUTE);
}

function text($value, int $depth = 0): string
{
    if (is_float($value) && !is_finite($value)) {
        return '{"$float":"' . (is_nan($value) ? 'NaN' : ($value < 0 ? '-Infinity' : 'Infinity')) . '"}';
    }
    if (is_string($value) && !preg_match('//u', $value)) {
        return '{"$bytes":"' . base64_encode($value) . '"}';
    }
    if ($value === null || is_scalar($value)) {
        return json_encode($value);
    }
    if (++$depth > DEEPEST) {
        throw new Unusable('The result holds itself, or is nested more than ' . DEEPEST . ' deep.');
    }
    if (is_array($value) || $value instanceof \Traversable && !$value instanceof \JsonSerializable) {
        return items($value, $depth, false);
    }
    if ($value instanceof \DateTimeInterface) {
        return quoted(moment($value));
    }
    if ($value instanceof \JsonSerializable) {
        return text($value->jsonSerialize(), $depth);
    }
    if ($value instanceof \UnitEnum) {
        return text($value->value ?? $value->name);
    }
    return items(fields($value), $depth, true);
}

function items($items, int $depth, bool $is_object): string
{
    $keys = $texts = [];
    foreach ($items as $key => $item) {
        $keys[] = $key;
        $texts[] = text($item, $depth);
        if (count($texts) > MOST_ITEMS) {
            throw new Unusable('The result has more than ' . MOST_ITEMS . ' items.');
        }
    }
    // `yield from` counts from 0 again.
    $is_counted = $items instanceof \Generator ? array_filter($keys, 'is_int') === $keys : $keys === array_keys($keys);
    if ($is_counted && !$is_object) {
        return '[' . implode(',', $texts) . ']';
    }
    foreach ($keys as $at => $key) {
        $name = text($key, $depth);
        $texts[$at] = ($name[0] === '"' ? $name : quoted($name)) . ':' . $texts[$at];
    }
    return '{' . implode(',', $texts) . '}';
}

function moment(\DateTimeInterface $value): string
{
    if (Call::$options['dates'] === 'instant') {
        $value = \DateTime::createFromFormat('U.u', $value->format('U.u'));
    }
    return str_replace(['.000000', '+00:00', 'T00:00:00Z'], ['', 'Z', ''], $value->format('Y-m-d\TH:i:s.uP'));
}

/** Private ones too. A class that is built into PHP may keep its values where they cannot be seen. */
function fields($value): array
{
    $classes = is_object($value) ? [get_class($value)] + class_parents($value) : [];
    $built_in = array_filter($classes, function ($class) {
        return $class !== 'stdClass' && (new \ReflectionClass($class))->isInternal();
    });
    if ($built_in || !$classes) {
        $name = $classes[0] ?? gettype($value);
        throw new Unusable("A $name cannot be compared. Call a function that returns its values as plain data.");
    }
    $fields = [];
    foreach ((array) $value as $name => $item) {
        $short = preg_replace('/^\0.*\0/s', '', $name);
        $fields[array_key_exists($short, $fields) ? $name : $short] = $item;
    }
    return $fields;
}
