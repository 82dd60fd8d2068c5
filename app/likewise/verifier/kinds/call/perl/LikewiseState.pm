# Notice that a call changed the variables of the project's packages, or those that its subs close over.
package LikewiseState;
use strict;
no strict 'refs';
no warnings;
use B ();
use Scalar::Util qw(refaddr reftype);

my $MOST_WATCHED = 2000;    # past this, forking for every case is quicker
my (@packages, @variables, $first, %seen, %size, %known, $count);

sub is_ours { $_[0] =~ m{^\./} }

sub watch {
    (%seen, @packages, @variables) = ();
    find_packages('main');
    for my $package (@packages) {
        $size{$package} = keys %{"${package}::"};
        $known{"${package}::$_"} = 1 for keys %{"${package}::"};
        for my $name (grep { /^[A-Za-z_]\w+$|^[c-zA-Z]$/ && !/^(?:ENV|INC|SIG|STD\w+|std(?:in|out|err)|ARGV\w*)$/ } keys %{"${package}::"}) {
            my $glob = \*{"${package}::$name"};
            push @variables, grep { $_ } map { *$glob{$_} } qw(SCALAR ARRAY HASH IO);
            closed_over(*$glob{CODE}) if *$glob{CODE};
        }
    }
    $first = fingerprint();
}

sub find_packages {
    my ($package) = @_;
    my @names = keys %{"${package}::"};
    my @subs  = map { \&{"${package}::$_"} } grep { !/::$/ && defined &{"${package}::$_"} } @names;
    push @packages, $package if $package eq 'main' || grep { is_ours(B::svref_2object($_)->FILE) } @subs;
    my $prefix = $package eq 'main' ? '' : "${package}::";
    find_packages($prefix . substr($_, 0, -2)) for grep { /::$/ && $_ ne 'main::' && !/^(?:B|CORE|JSON|Likewise\w+)::/ } @names;
}

sub closed_over {
    my $sub = B::svref_2object($_[0]);
    return if $seen{ refaddr $_[0] }++ || !is_ours($sub->FILE) || !$sub->PADLIST->can('ARRAY');
    my ($names, $values) = map { [$_->ARRAY] } $sub->PADLIST->ARRAY;
    for my $at (1 .. $#$names) {
        my $name = $names->[$at];
        next unless $name->can('PV') && defined $name->PV && $values->[$at]->can('object_2svref');
        my $is_state = $name->FLAGS & (defined &B::PADNAMEt_STATE ? B::PADNAMEt_STATE() : B::PADNAMEf_STATE());
        next unless $is_state || $name->FLAGS & B::SVf_FAKE || $name->PV eq '&';
        push @variables, $values->[$at]->object_2svref;
    }
}

# Undefined where the state cannot be seen whole.
sub fingerprint {
    local $@;
    my %visited;
    $count = 0;
    return eval {
        my @parts = (map({ made_names($_) } @packages), scalar(keys %INC), %ENV, $/, $\, $,, $", $;);
        for (my $at = 0; $at < @variables; $at++) { push @parts, described($variables[$at], \%visited) }
        join "\0", @parts;
    };
}

# Looking for a method adds names too, but none with a value.
sub made_names {
    my ($package) = @_;
    my $stash = \%{"${package}::"};
    return if keys %$stash == $size{$package};
    return grep { !$known{"${package}::$_"} && !/::$/ && has_value(\*{"${package}::$_"}) } sort keys %$stash;
}

sub has_value { defined ${ *{ $_[0] }{SCALAR} } || @{ *{ $_[0] }{ARRAY} || [] } || %{ *{ $_[0] }{HASH} || {} } }

sub described {
    my ($value, $visited) = @_;
    die if ++$count > $MOST_WATCHED;
    return defined $value ? "=$value" : 'undef' unless ref $value;
    my ($type, $address) = (reftype $value, refaddr $value);
    return $address if $visited->{$address}++ || $type eq 'REGEXP';
    return '[', (map { described($_, $visited) } @$value), ']' if $type eq 'ARRAY' && !tied @$value;
    return '{', (map { $_, described($value->{$_}, $visited) } sort keys %$value), '}' if $type eq 'HASH' && !tied %$value;
    return described($$value, $visited) if $type eq 'SCALAR' || $type eq 'REF';
    die if $type ne 'CODE';
    closed_over($value);
    return $address;
}

sub has_changed { !defined $first || fingerprint() ne $first }

1;
