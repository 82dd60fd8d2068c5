<?php
// Stop the clock and seed randomness. PHP 8 lets a disabled function be defined again. `new DateTime` cannot be.

mt_srand((int) getenv('LIKEWISE_SEED'));

if (!function_exists('time')) {
    define('LIKEWISE_NOW', (int) getenv('LIKEWISE_NOW'));
    $_SERVER['REQUEST_TIME'] = LIKEWISE_NOW;
    $_SERVER['REQUEST_TIME_FLOAT'] = (float) LIKEWISE_NOW;

    function likewise_moment(?int $timestamp, string $zone): DateTime
    {
        return (new DateTime('@' . ($timestamp ?? LIKEWISE_NOW)))->setTimezone(new DateTimeZone($zone));
    }

    function time(): int
    {
        return LIKEWISE_NOW;
    }

    function microtime($as_float = false)
    {
        return $as_float ? (float) LIKEWISE_NOW : '0.00000000 ' . LIKEWISE_NOW;
    }

    function date($format, ?int $timestamp = null): string
    {
        return likewise_moment($timestamp, date_default_timezone_get())->format((string) $format);
    }

    function gmdate($format, ?int $timestamp = null): string
    {
        $format = preg_replace('/\\\\.(*SKIP)(*FAIL)|T/s', '\\\\G\\\\M\\\\T', (string) $format);
        return likewise_moment($timestamp, 'UTC')->format($format);
    }

    function strtotime($datetime, ?int $baseTimestamp = null)
    {
        $text = (string) $datetime;
        $parts = date_parse($text);
        if ($text === '' || $parts['error_count']) {
            return false;
        }
        if (!in_array(false, [$parts['year'], $parts['month'], $parts['day']], true)) {
            return date_create($text)->getTimestamp();
        }
        $moment = likewise_moment($baseTimestamp, date_default_timezone_get());
        if ($parts['is_localtime']) {
            $moment = new DateTime($moment->format('Y-m-d H:i:s'), date_create($text)->getTimezone());
        }
        // `modify` would keep the time of day where a date is named.
        if ($parts['month'] !== false && $parts['hour'] === false) {
            $moment->setTime(0, 0);
        }
        return $moment->modify($text)->getTimestamp();
    }

    function random_int(int $min, int $max): int
    {
        return mt_rand($min, $max);
    }

    function random_bytes(int $length): string
    {
        return implode(array_map(function () { return chr(mt_rand(0, 255)); }, range(1, $length)));
    }

    function uniqid($prefix = '', $more_entropy = false): string
    {
        $id = sprintf('%s%08x%05x', $prefix, LIKEWISE_NOW, mt_rand(0, 0xfffff));
        return $more_entropy ? sprintf('%s%d.%08d', $id, mt_rand(0, 9), mt_rand(0, 99999999)) : $id;
    }
}
