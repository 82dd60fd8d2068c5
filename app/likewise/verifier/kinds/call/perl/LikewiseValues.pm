# Perl's values to JSON and back. A failure here is a LikewiseUnusable, which makes the case a fault.
package LikewiseValues;
use strict;
use warnings;
use B ();
use JSON::PP ();
use Scalar::Util qw(blessed reftype);

my $JSON    = JSON::PP->new->ascii->allow_nonref;
my $DEEPEST = 90;

sub unusable { die bless { why => $_[0] }, 'LikewiseUnusable' }

my %TYPED = (
    '$decimal'  => sub { 0 + $_[0] },
    '$date'     => sub { $_[0] },
    '$datetime' => sub { $_[0] },
    '$set'      => sub { $_[0] },
    '$bytes'    => sub { require MIME::Base64; MIME::Base64::decode_base64($_[0]) },
);

sub typed {
    my ($value) = @_;
    return [map { typed($_) } @$value] if ref $value eq 'ARRAY';
    return $value if ref $value ne 'HASH';
    my @keys = keys %$value;
    return $TYPED{ $keys[0] }->(typed($value->{ $keys[0] })) if @keys == 1 && $TYPED{ $keys[0] };
    return { map { $_ => typed($value->{$_}) } @keys };
}

sub read_case {
    my ($line) = @_;
    my $case = $JSON->decode($line);
    return index($line, '"$') < 0 ? $case : typed($case);
}

sub parse { $JSON->decode($_[0]) }

sub quoted { $_[0] =~ /[^ !#-\[\]-~]/ ? $JSON->encode("$_[0]") : qq("$_[0]") }

# Without `use utf8` a program's own texts are UTF-8 bytes.
sub string {
    my ($text) = @_;
    return quoted($text) if utf8::is_utf8($text) || utf8::decode($text);
    require MIME::Base64;
    return '{"$bytes":"' . MIME::Base64::encode_base64($text, '') . '"}';
}

# Perl prints 15 digits, which would hide a difference in the other two.
sub number {
    my ($value) = @_;
    return '{"$float":"NaN"}' if $value != $value;
    return '{"$float":"' . ($value < 0 ? '-' : '') . 'Infinity"}' if $value * 0 != 0;
    for my $digits ("$value", map { sprintf "%.${_}g", $value } 16, 17) {
        return $digits if $digits == $value;
    }
}

sub text {
    my ($value, $depth) = @_;
    return 'null' unless defined $value;
    if (!ref $value) {
        no warnings;
        return $value ? 'true' : 'false' if defined &builtin::is_bool && builtin::is_bool($value);
        my $flags = B::svref_2object(\$value)->FLAGS;
        return number($value) if $flags & (B::SVf_IOK | B::SVf_NOK) && !($flags & B::SVf_POK);
        return string($value);
    }
    unusable("The result holds itself, or is nested more than $DEEPEST deep.") if ++$depth > $DEEPEST;
    my $class = blessed $value;
    if ($class) {
        return $value ? 'true' : 'false' if $value->isa('JSON::PP::Boolean');
        return $value->is_nan || $value->is_inf ? number($value->numify) : $value->bstr if $class =~ /^Math::Big[IF]/;
        return text(scalar $value->TO_JSON, $depth) if $value->can('TO_JSON');
        return quoted($value->datetime) if $class =~ /^(?:Time::Piece|DateTime)$/ && !offset_of($value);
    }
    my $type = reftype $value;
    return '[' . join(',', map { text($_, $depth) } @$value) . ']' if $type eq 'ARRAY' && (!$class || @$value);
    if ($type eq 'HASH' && (!$class || %$value)) {
        return '{' . join(',', map { key($_) . ':' . text($value->{$_}, $depth) } sort keys %$value) . '}';
    }
    unusable('A ' . ref($value) . ' cannot be compared. Give it a TO_JSON, or call a sub that returns plain data.');
}

sub offset_of { 0 + ($_[0]->can('tzoffset') ? $_[0]->tzoffset : $_[0]->offset) }

sub key {
    my ($key) = @_;
    utf8::decode($key) unless utf8::is_utf8($key);
    return quoted($key);
}

# Not JSON, in which "12" may turn into 12 just by being used as a number.
sub outline {
    my ($value, $depth) = @_;
    my $type = ++$depth > $DEEPEST ? '' : ref $value;
    return '[' . join(',', map { outline($_, $depth) } @$value) . ']' if $type eq 'ARRAY';
    return '{' . join(',', map { "$_:" . outline($value->{$_}, $depth) } sort keys %$value) . '}' if $type eq 'HASH';
    return defined $value ? length($value) . ":$value" : 'undef';
}

1;
