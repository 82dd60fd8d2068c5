# Answer cases by calling a Perl sub. The code is loaded once, and a forked worker answers cases until one of them
# changes the code's state. The next worker is forked from the process that has run none.
package LikewiseCall;
use strict;
use warnings;

BEGIN {
    local @INC = (__FILE__ =~ s{/[^/]*$}{}r, @INC);
    require LikewiseValues;
    require LikewiseState;
    *CORE::GLOBAL::exit = sub (;$) { die bless { message => 'exit code ' . ($_[0] // 0) }, 'exit' };
}
use POSIX ();
use Scalar::Util qw(blessed reftype);

my $OPTIONS = LikewiseValues::parse(pop @ARGV);
my $FILE    = $OPTIONS->{file};
utf8::encode($FILE);
*unusable = \&LikewiseValues::unusable;
*text     = \&LikewiseValues::text;
open my $cases,   '<&=', 3 or die $!;
open my $answers, '>&=', 4 or die $!;

# What Perl itself says, by the name that error_kinds.py knows it under.
my @OWN_ERRORS = (
    [undefined         => qr/^(?:Undefined subroutine|Can't locate (?:\S+ in \@INC|object method))|^Compilation failed/m],
    [ZeroDivisionError => qr/^Illegal (?:division by|modulus) zero/],
    [ValueError        => qr/^Can't take (?:sqrt|log) of/],
    [runtime => qr/^(?:Can't (?:use|call method|coerce|modify) |Not an? \w+ reference|Modification of|Too (?:few|many) arg)/],
);

-e $FILE or die "$FILE is not there yet.\n";
my $source = do { local (@ARGV, $/) = "./$FILE"; <> };
my @packages = ($source =~ /^\s*package\s+([\w:]+)/mg, 'main');
my $folder   = "./$FILE" =~ s{/[^/]*$}{}r;
my $module   = ($packages[0] =~ s{::}{/}gr) . '.pm';
unshift @INC, "./$FILE" =~ m{^(.*)/\Q$module\E$} ? $1 : (), $folder, "$folder/lib", './lib', './local/lib/perl5', '.';
$INC{$module} = "./$FILE" if $FILE =~ /\Q$module\E$/;
{
    package main;
    local $0 = $FILE;
    do "./$FILE";
    die ref $@ ? "$FILE exits while it loads. Run it as a `command`, or end it with `main() unless caller`.\n" : $@ if $@;
}

sub plain_name { lc $_[0] =~ tr/_//dr }

# Perl declares neither parameters nor what a sub returns, so both are read from its source.
my %subs;
sub find {
    my ($name) = @_;
    my ($package, $short) = $name =~ /^(?:(.*)(?:::|\.))?(.*)$/s;
    my ($spelled) = grep { plain_name($_) eq plain_name($short) } $source =~ /\bsub\s+(\w+)/g;
    my ($sub) = grep { $_->{code} } map { +{ package => $_, code => $_->can($short) || $_->can($spelled // $short) } } $package // @packages;
    $sub or unusable("$FILE has no sub `$name`.");
    $short = $spelled // $short;
    my ($body) = $source =~ /\bsub\s+\Q$short\E\b(.*?)(?=^\s*sub\s+\w|\z)/ms;
    $body = ($body // '') =~ s/(?:^|\s)#.*//gr;
    my @names = $body =~ /\bmy\s+([\$%\@]\w+)\s*=\s*(?:shift\b|\@_|\$_\[)/g;
    my ($listed) = grep { defined } $body =~ /\A\s*\(([^)]*\w[^)]*)\)|\bmy\s*\(([^)]*)\)\s*=\s*\@_/;
    push @names, ($listed // '') =~ /(?:^|,)\s*([\$%\@]\w+)/g;
    $sub->{invocant} = shift @names if @names && $names[0] =~ /^\$(?:self|class)$/;
    $sub->{names}    = \@names;
    my $gives = qr/\breturn\s*\(?\s*|[;{}]\s*(?=[^;{}]*;?\s*\}\s*(?:1;\s*)?\z)/;    # or the last statement
    my $ends  = qr/\s*\)?\s*(?:[;}]|if\b|unless\b)/;
    $sub->{shape} = 'list' if $body =~ /$gives(?:\@\$?\w+$ends|(?:map|sort|grep|split|keys|values)\b)/;
    $sub->{shape} = 'hash' if $body =~ /$gives%\$?\w+$ends/;
    return $sub;
}

sub aliases { \@_ }

# The arguments for an input. They are the very values that it holds, so that a change to $_[0] shows.
sub arguments {
    my ($sub, $given) = @_;
    my @names = @{ $sub->{names} };
    my $is_listed = ref $given->{args} eq 'ARRAY' || ref $given->{kwargs} eq 'HASH';
    my $args  = $is_listed ? $given->{args} // [] : [];
    my $named = $is_listed ? { %$given, %{ $given->{kwargs} // {} } } : $given;
    delete @$named{qw(args kwargs)} if $is_listed;
    return $args if !%$named && ($is_listed || !@names);
    return aliases(@$args, %$named) if grep { /^%/ } @names;
    my %place = map { plain_name(substr $names[$_], 1) => $_ } 0 .. $#names;
    return aliases(@$args, $named) unless grep { exists $place{ plain_name($_) } } keys %$named;
    my @placed = @$args;
    for my $key (keys %$named) {
        my $at = $place{ plain_name($key) } // unusable("The input does not fit the sub: it has no parameter `$key`.");
        $placed[$at] = $named->{$key};
    }
    return \@placed;
}

sub call {
    my ($sub, $args) = @_;
    my $invocant = $sub->{invocant} // '';
    my @first    = $invocant ? $sub->{package} : ();
    @first = $sub->{package}->new if $invocant eq '$self' && $sub->{package}->can('new');
    my @results = $sub->{code}->(@first, @$args);
    my $shape   = $sub->{shape} // '';
    return text({@results}) if $shape eq 'hash' && @results % 2 == 0;
    return text($shape eq 'list' || @results > 1 ? \@results : $results[0]);
}

# See error_kinds.py.
sub error_of {
    my ($error) = @_;
    my $is_hash = (reftype($error) // '') eq 'HASH';
    my $message = $is_hash ? $error->{message} // $error->{error} // '' : ref $error ? '' : $error;
    $message = "$message" =~ s/(?: at \S+ line \d+.*)?\s*\z//sr;
    utf8::decode($message);
    my ($own) = ref $error ? () : grep { $error =~ $_->[1] } @OWN_ERRORS;
    my @names = $own ? $own->[0] : 'die';
    if (blessed $error) {
        require mro;
        @names = map { s/.*:://r, $_ } @{ mro::get_linear_isa(ref $error) };
    }
    unusable("$error") if grep { $_ eq $names[0] } @{ $OPTIONS->{faults} };
    my @mapped = grep { index($message, $_->[0]) == 0 } @{ $OPTIONS->{errors} };
    for my $name (@names) { push @mapped, grep { $_->[0] eq $name } @{ $OPTIONS->{errors} } }
    my $kind = $OPTIONS->{families}{ $names[0] } // $names[0];
    $kind = $OPTIONS->{crash} =~ s/%s/$names[0]/r if $own && grep { $_ eq $names[0] } @{ $OPTIONS->{crashes} };
    $kind = $mapped[0][1] if @mapped;
    my @texts = map { LikewiseValues::quoted($_) } $kind, substr $message, 0, 2000;
    return $texts[0], qq({"kind":$texts[0],"message":$texts[1],"thrown":) . ($own ? 'false}' : 'true}');
}

sub answer {
    my ($given) = @_;
    ref $given eq 'HASH' or unusable('An input is {"args": [...]}, or an object of named arguments.');
    my $name = $OPTIONS->{function};
    $name = delete $given->{call} // unusable('With `*` for a function, an input names one: {"call": "name"}.') if $name eq '*';
    my $sub    = $subs{$name} //= find($name);
    my $args   = arguments($sub, $given);
    my $before = LikewiseValues::outline($given);
    my $output = eval { call($sub, $args) };
    my $raised = $@;
    die $raised if ref $raised eq 'LikewiseUnusable';
    my ($kind, $error) = defined $output ? () : error_of($raised);
    if (LikewiseValues::outline($given) ne $before) {
        my $outcome = $error ? qq("raised":$kind) : qq("returned":$output);
        return qq("output":{$outcome,"changed_args":) . text($given) . '}';
    }
    return $error ? qq("error":$error) : qq("output":$output);
}

# Answer until the state has changed, and give what was read beyond that. Undefined: the cases have ended.
sub work {
    my ($unread) = @_;
    while (1) {
        my $end = index $unread, "\n";
        if ($end < 0) {
            sysread $cases, $unread, 65536, length $unread or return;
            next;
        }
        my $case = LikewiseValues::read_case(substr $unread, 0, $end + 1, '');
        LikewiseFrozen::restart();
        my $fields = eval { answer($case->{input}) }
            // '"fault":' . LikewiseValues::quoted(ref $@ eq 'LikewiseUnusable' ? $@->{why} : "$@");
        my $reply = '{"id":' . LikewiseValues::quoted($case->{id}) . ",$fields}\n";
        utf8::encode($reply);
        substr $reply, 0, syswrite($answers, $reply) // die($!), '' while length $reply;
        return $unread if LikewiseState::has_changed();
    }
}

$| = 1;
LikewiseState::watch();
my $report = 'more';
while ($report =~ s/^more//) {
    pipe my $reader, my $writer or die $!;
    my $pid = fork // die $!;
    if (!$pid) {
        my $unread = work($report);
        local ($\, $,);
        print {$writer} defined $unread ? "more$unread" : 'done';
        close $writer;
        POSIX::_exit(0);
    }
    close $writer;
    $report = do { local $/; <$reader> };
    waitpid $pid, 0;
    length $report or die "The code ended its process (wait status $?).\n";
}
POSIX::_exit(0);
