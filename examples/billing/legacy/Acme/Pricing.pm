package Acme::Pricing;

# Prices one order for the nightly invoice run and for the web shop.

use strict;
use warnings;
use List::Util qw(max);
use Acme::Money qw(cents dollars share);
use Acme::Tax;

my $TRADE_RATE   = 800;
my $FREIGHT      = 1295;
my $FREE_FREIGHT = 25000;

sub volume_rate {
    my ($qty) = @_;
    return 1500 if $qty >= 100;
    return 1000 if $qty >= 50;
    return 500  if $qty > 10;
    return 0;
}

sub discount_rate {
    my ($cust, $sku, $qty) = @_;
    return 0 if substr($sku, 0, 3) eq 'CLR';

    my $rate = volume_rate($qty);
    $rate = max($rate, $TRADE_RATE) if $cust->{CTYPE} eq 'T';
    return $rate;
}

# The last two digits of a voucher check the other eight.
sub is_voucher {
    my ($code) = @_;
    $code =~ tr/0-9//cd;
    return length($code) == 10 && $code % 97 == 1;
}

sub freight {
    my ($cust, $gross, $code) = @_;
    return $FREIGHT * 3 if $cust->{STATE} eq 'AK' || $cust->{STATE} eq 'HI';
    return 0 if $gross >= $FREE_FREIGHT;
    return 0 if is_voucher($code);
    return $FREIGHT;
}

sub price_order {
    my ($cust, $lines, $code) = @_;
    die "EMPTY_ORDER\n" unless @$lines;

    my %qty;
    $qty{ $_->{SKU} } += $_->{QTY} for @$lines;

    my ($gross, $net, $tax, @priced) = (0, 0, 0);
    for my $line (@$lines) {
        my $sku    = $line->{SKU};
        my $amount = cents($line->{PRICE}) * $line->{QTY};
        my $off    = share($amount, discount_rate($cust, $sku, $qty{$sku}));

        $gross += $amount;
        $net   += $amount - $off;
        $tax   += Acme::Tax::on_line($cust, $sku, $amount - $off);
        push @priced, dollars($amount - $off);
    }

    my $freight = freight($cust, $gross, $code);
    $tax += Acme::Tax::on_freight($cust, $freight);

    return {
        LINEAMT => \@priced,
        FREIGHT => dollars($freight),
        TAX     => dollars($tax),
        TOTAL   => dollars($net + $freight + $tax),
    };
}

1;
