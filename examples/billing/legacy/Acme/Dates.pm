package Acme::Dates;

# Dates are YYYYMMDD numbers everywhere, as in the flat files.
# Good for 1901 to 2099.

use strict;
use warnings;
use List::Util qw(min);

my @LENGTH = (31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31);

sub parts {
    my ($date) = @_;
    return unpack 'A4 A2 A*', $date;
}

sub month_length {
    my ($y, $m) = @_;
    return 29 if $m == 2 && $y % 4 == 0;
    return $LENGTH[$m - 1];
}

sub next_day {
    my ($date) = @_;
    my ($y, $m, $d) = parts($date);
    return $date + 1 if $d < month_length($y, $m);
    return $y * 10000 + ($m + 1) * 100 + 1 if $m < 12;
    return ($y + 1) * 10000 + 101;
}

sub add_days {
    my ($date, $days) = @_;
    $date = next_day($date) for 1 .. $days;
    return $date;
}

sub month_end {
    my ($date) = @_;
    my ($y, $m, $d) = parts($date);
    return $date - $d + month_length($y, $m);
}

# Zeller's rule, without the centuries. 0 is Saturday.
sub weekday {
    use integer;
    my ($y, $m, $d) = parts(@_);
    ($y, $m) = ($y - 1, $m + 12) if $m < 3;
    return ($d + 13 * ($m + 1) / 5 + $y + $y / 4 + 6) % 7;
}

sub working_day {
    my ($date) = @_;
    my ($y) = parts($date);
    $date = ($y + 1) * 10000 + 102 if $date % 10000 >= 1224;
    my $weekday = weekday($date);
    return add_days($date, 2) if $weekday == 0;
    return add_days($date, 1) if $weekday == 1;
    return $date;
}

# TERMS is a letter and a number of days: N30 is net 30, E10 is ten days after month end.
sub due_date {
    my ($cust, $issued) = @_;
    my ($kind, $days) = unpack 'A1 A*', $cust->{TERMS};
    return $issued if $kind eq 'C';

    my $from = $issued;
    if ($kind eq 'E') {
        $from = month_end($issued);
        $from = month_end(next_day($from)) if $issued % 100 >= 26;
    }
    return working_day(add_days($from, min($days, 90)));
}

1;
