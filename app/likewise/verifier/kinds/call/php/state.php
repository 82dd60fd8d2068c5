<?php
// Notice that a call changed a global, a static variable or a static property, or declared something.
namespace Likewise;

class State
{
    private const MOST_WATCHED_BYTES = 200000; // past this, forking for every case is quicker
    private $functions = [];
    private $classes = [];
    private $first;

    public function __construct()
    {
        $functions = array_map(function ($name) {
            return new \ReflectionFunction($name);
        }, get_defined_functions()['user']);
        foreach (get_declared_classes() as $name) {
            $class = new \ReflectionClass($name);
            if (!$class->isInternal() && $class->getNamespaceName() !== __NAMESPACE__) {
                $this->classes[] = $class;
                $functions = array_merge($functions, $class->getMethods());
            }
        }
        $this->functions = array_filter($functions, function ($function) {
            return $function->getStaticVariables();
        });
        $seen = $this->fingerprint();
        $hides_state = preg_match('/resource\(|object\((PDO|SQLite3|mysqli|Generator|Random\\\\|SplFile)/', $seen);
        $this->first = $hides_state || strlen($seen) > self::MOST_WATCHED_BYTES ? null : $seen;
    }

    public function hasChanged(): bool
    {
        return $this->first === null || $this->fingerprint() !== $this->first;
    }

    private function fingerprint(): string
    {
        $state = [count(get_included_files()), date_default_timezone_get(), ini_get('precision'), getcwd(), getenv()];
        foreach ($GLOBALS as $name => $value) {
            $state[$name] = in_array($name, ['GLOBALS', '_SERVER', 'argv'], true) ? null : $value;
        }
        foreach ($this->classes as $class) {
            $state[] = $class->getStaticProperties();
        }
        foreach ($this->functions as $function) {
            $state[] = $function->getStaticVariables();
        }
        ob_start();
        var_dump($state);
        return ob_get_clean();
    }
}
