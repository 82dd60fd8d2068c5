<?php
// Answer cases by calling a PHP function. The code is loaded once, and a forked worker answers cases until one of
// them changes the code's state. The next worker is forked from the process that has run none.
namespace Likewise;

require __DIR__ . '/values.php';
require __DIR__ . '/state.php';

class Call
{
    public static $options;
    private static $cases;
    private static $answers;
    private static $report;
    private static $unread = '';
    private static $case; // the one that is running
    private static $printed = '';
    private static $classes;
    private static $loaded = false;

    public static function start(string $options): void
    {
        self::$options = json_decode($options, true);
        self::$cases = fopen('php://fd/3', 'r');
        self::$answers = fopen('php://fd/4', 'w');
        self::$classes = get_declared_classes();
        register_shutdown_function([self::class, 'exited']);
        if (!is_file(self::$options['file'])) {
            self::fail(self::$options['file'] . ' is not there yet.');
        }
    }

    public static function serve(): void
    {
        self::$loaded = true;
        self::$classes = array_diff(get_declared_classes(), self::$classes);
        // The words of `die("...")` are printed.
        ob_start(function ($text) {
            self::$printed = $text ?: self::$printed;
            return $text;
        }, 1);
        if (!function_exists('pcntl_fork')) {
            self::work(new State());
        }
        for ($state = new State(); ; ) {
            [$reader, self::$report] = stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0);
            $pid = pcntl_fork();
            if ($pid === 0) {
                self::work($state);
            }
            fclose(self::$report);
            stream_set_timeout($reader, 10 ** 6);
            $report = json_decode((string) fgets($reader), true);
            pcntl_waitpid($pid, $status);
            if (!$report) {
                self::fail("The code ended its process (wait status $status).");
            }
            [self::$unread, $classes] = $report;
            if (self::$unread === null) {
                exit(0);
            }
            // Load what the worker had to autoload, so that the next one need not.
            $known = count(get_included_files());
            array_map('class_exists', $classes);
            $state = count(get_included_files()) === $known ? $state : new State();
        }
    }

    private static function work(State $state): void
    {
        do {
            while (($end = strpos(self::$unread, "\n")) === false) {
                $more = fread(self::$cases, 8192);
                if ($more === '' || $more === false) {
                    self::handBack(null);
                }
                self::$unread .= $more;
            }
            self::$case = json_decode(substr(self::$unread, 0, $end), true);
            self::$unread = substr(self::$unread, $end + 1);
            self::$printed = '';
            mt_srand((int) getenv('LIKEWISE_SEED'));
            try {
                self::reply(self::answer(typed(self::$case['input'])));
            } catch (\Throwable $error) {
                self::reply('"fault":' . quoted($error->getMessage()));
            }
        } while (!$state->hasChanged());
        self::handBack(self::$unread);
    }

    private static function reply(string $fields): void
    {
        fwrite(self::$answers, '{"id":' . quoted(self::$case['id']) . ",$fields}\n");
        self::$case = null;
    }

    private static function handBack(?string $unread): void
    {
        if (self::$report) {
            $classes = array_slice(get_declared_classes(), -100);
            fwrite(self::$report, json_encode([$unread, $classes], JSON_INVALID_UTF8_SUBSTITUTE) . "\n");
            // An orderly exit takes several times as long as the fork did.
            function_exists('posix_kill') && posix_kill(getmypid(), 9);
        } elseif ($unread !== null && ($unread !== '' || fread(self::$cases, 1) !== '')) {
            self::fail('This code keeps state between calls, and undoing that needs the pcntl extension. Install it.');
        }
        exit(0);
    }

    public static function exited(): void
    {
        $fatal = error_get_last();
        $is_fatal = $fatal && $fatal['type'] & (E_ERROR | E_PARSE | E_COMPILE_ERROR | E_USER_ERROR);
        if (!self::$loaded && !$is_fatal) {
            self::fail(self::$options['file'] . ' exits while it loads. Run it as a `command` or by `http`.');
        }
        if (self::$case) {
            $error = self::kindOf(['exit'], self::$printed, true);
            self::reply($is_fatal ? '"fault":' . quoted($fatal['message']) : '"error":' . text($error));
            self::handBack(self::$unread);
        }
    }

    private static function fail(string $why): void
    {
        self::$loaded = true;
        fwrite(STDERR, "$why\n");
        exit(1);
    }

    private static function answer($given): string
    {
        if (!is_array($given) || isset($given[0])) {
            throw new Unusable('An input is {"args": [...]}, or an object of named arguments.');
        }
        $name = self::$options['function'];
        if ($name === '*') {
            $name = $given['call'] ?? null;
            unset($given['call']);
        }
        if (!is_string($name)) {
            throw new Unusable('With `*` for a function, an input names one: {"call": "name"}.');
        }
        $function = self::find($name);
        $before = text($given);
        $args = self::arguments($function, $given);
        $error = null;
        try {
            if ($function instanceof \ReflectionMethod) {
                $class = $function->class;
                $function = $function->getClosure($function->isStatic() ? null : new $class());
            } else {
                $function = $function->name;
            }
            $output = text($function(...$args));
        } catch (Unusable $unusable) {
            throw $unusable;
        } catch (\Throwable $thrown) {
            $error = self::errorOf($thrown);
        }
        $after = text($given);
        if ($after !== $before && json_decode($after) != json_decode($before)) {
            $outcome = $error ? '"raised":' . quoted($error['kind']) : "\"returned\":$output";
            return "\"output\":{{$outcome},\"changed_args\":$after}";
        }
        return $error ? '"error":' . text($error) : "\"output\":$output";
    }

    private static function plainName(string $name): string
    {
        return strtolower(str_replace('_', '', preg_replace('/.*\\\\/', '', $name)));
    }

    private static function find(string $name): \ReflectionFunctionAbstract
    {
        if (function_exists($name) && (new \ReflectionFunction($name))->isUserDefined()) {
            return new \ReflectionFunction($name);
        }
        $parts = preg_split('/::|\./', $name);
        $wanted = self::plainName(array_pop($parts));
        foreach ($parts ? [] : get_defined_functions()['user'] as $each) {
            if (self::plainName($each) === $wanted && strpos($each, 'likewise\\') !== 0) {
                return new \ReflectionFunction($each);
            }
        }
        foreach (self::$classes as $class) {
            $is_named = !$parts || self::plainName($class) === self::plainName($parts[0]);
            foreach ($is_named ? (new \ReflectionClass($class))->getMethods() : [] as $method) {
                $is_here = $parts || $method->getFileName() === realpath(self::$options['file']);
                if ($is_here && self::plainName($method->name) === $wanted) {
                    return $method;
                }
            }
        }
        throw new Unusable(self::$options['file'] . " has no function `$name`.");
    }

    /** References into the input, so that a change to a parameter that is passed by reference shows. */
    private static function arguments(\ReflectionFunctionAbstract $function, array &$given): array
    {
        $args = $named = [];
        $is_listed = is_array($given['args'] ?? null) || is_array($given['kwargs'] ?? null);
        foreach ($given as $key => &$value) {
            if ($is_listed && in_array($key, ['args', 'kwargs'], true)) {
                foreach ($value as $inner => &$item) {
                    $key === 'args' ? $args[] = &$item : $named[self::plainName($inner)] = &$item;
                }
            } else {
                $named[self::plainName($key)] = &$value;
            }
        }
        $left = array_slice($function->getParameters(), count($args));
        $names = array_map([self::class, 'plainName'], array_column($left, 'name'));
        $takes_one = $function->getNumberOfRequiredParameters() === 1 || ($named && count($left) === 1);
        if (!$is_listed && $takes_one && !array_intersect($names, array_keys($named))) {
            return [&$given];
        }
        foreach ($left as $at => $parameter) {
            if (array_key_exists($names[$at], $named)) {
                $args[] = &$named[$names[$at]];
                unset($named[$names[$at]]);
            } elseif (!$parameter->isOptional()) {
                throw new Unusable("The input does not fit the function: it lacks `$parameter->name`.");
            } elseif ($named && !$parameter->isVariadic()) {
                $args[] = $parameter->getDefaultValue();
            }
        }
        if ($named) {
            throw new Unusable('The input does not fit the function: it has no parameter `' . key($named) . '`.');
        }
        return $args;
    }

    private static function errorOf(\Throwable $error): array
    {
        $names = preg_replace('/.*\\\\/', '', array_merge([get_class($error)], array_values(class_parents($error))));
        if ($names[0] === 'Error' && preg_match('/^(Call to undefined|Undefined const|Class .* not found|Failed opening)/', $error->getMessage())) {
            $names = ['undefined'];
        }
        if (array_intersect($names, self::$options['faults'])) {
            throw new Unusable($error->getMessage());
        }
        $is_ours = strpos($error->getFile(), getcwd() . '/') === 0 && strpos($error->getFile(), '/vendor/') === false;
        $line = $is_ours ? file($error->getFile())[$error->getLine() - 1] ?? '' : '';
        $thrown = (bool) preg_match("/\\bnew\\s+[\\w\\\\]*(?:{$names[0]}|self|static)\\b/", $line);
        return self::kindOf($names, $error->getMessage(), $thrown);
    }

    /** See error_kinds.py. */
    private static function kindOf(array $names, string $message, bool $thrown): array
    {
        $options = self::$options;
        $mapped = [];
        foreach (array_merge([null], $names) as $name) {
            foreach ($options['errors'] as [$key, $kind]) {
                if ($name === null ? strpos($message, $key) === 0 : $key === $name) {
                    $mapped[] = $kind;
                }
            }
        }
        $kind = $options['families'][$names[0]] ?? $names[0];
        if (!$thrown && in_array($names[0], $options['crashes'], true)) {
            $kind = str_replace('%s', $names[0], $options['crash']);
        }
        $message = json_decode(quoted(substr($message, 0, 2000)));
        return ['kind' => $mapped[0] ?? $kind, 'message' => $message, 'thrown' => $thrown];
    }
}

Call::start(array_pop($argv));
// At the top level, where the code's own variables are globals.
is_file('vendor/autoload.php') && require_once 'vendor/autoload.php';
require_once getcwd() . '/' . Call::$options['file'];
Call::serve();
