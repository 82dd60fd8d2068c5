# Answers cases with the Perl code, after turning each into records of the old files.
use strict;
use warnings;
use lib 'legacy';
use JSON::PP ();

# Loaded before the first case, so that code that does not compile is never taken for a refusal.
use Acme::Dates;
use Acme::LateFee;
use Acme::Pricing;

my %CTYPE = (retail => 'R', trade => 'T', government => 'G');
my %TERMS = (net => 'N', month_end => 'E', on_receipt => 'C');

sub field {
    my ($value, $pattern, $name) = @_;
    die "$name is missing, or does not fit the old files\n" unless defined $value && $value =~ /\A(?:$pattern)\z/;
    return $value;
}

sub old_money { sprintf '%.2f', field($_[0], '[0-9]{1,9}', $_[1]) / 100 }
sub new_money { 0 + $_[0] =~ s/\.//r }

sub old_date {
    my ($y, $m, $d) = split /-/, field($_[0], '20[0-8][0-9]-[0-9]{2}-[0-9]{2}', $_[1]);
    eval { Time::Local::timegm(0, 0, 0, $d, $m - 1, $y); 1 } or die "$_[1] is not a date\n";
    return 0 + "$y$m$d";
}

sub terms {
    my ($in) = @_;
    return $TERMS{ field($in->{terms}, join('|', keys %TERMS), 'terms') } . field($in->{days}, '[0-9]{1,3}', 'days');
}

# Each builds the records, and returns the call to make on them.
my %PREPARE = (
    'due-dates' => sub {
        my ($in) = @_;
        my @args = ({ TERMS => terms($in) }, old_date($in->{issued}, 'issued'));
        return sub { +{ due => join '-', unpack 'A4 A2 A*', Acme::Dates::due_date(@args) } };
    },
    'late-fees' => sub {
        my ($in) = @_;
        my $paid = 0;
        $paid += field($_, '[0-9]{1,9}', 'a payment') for @{ $in->{payments} // [] };
        my @args = (
            { CUSTNO => field($in->{customer}, '[1-9][0-9]{0,8}', 'customer'), TERMS => terms($in) },
            {
                INVDT => old_date($in->{issued}, 'issued'),
                AMT   => old_money($in->{total_cents}, 'total_cents'),
                PAID  => old_money($paid, 'payments'),
                FLAG  => $in->{disputed} ? 'D' : '',
            },
            old_date($in->{today}, 'today'),
        );
        return sub {
            my $out = Acme::LateFee::assess(@args);
            return { days_late => 0 + $out->{DAYS}, fee_cents => new_money($out->{FEE}) };
        };
    },
    'pricing' => sub {
        my ($in) = @_;
        my $cust = {
            CTYPE => $CTYPE{ field($in->{segment}, join('|', keys %CTYPE), 'segment') },
            STATE => field($in->{state}, '[A-Z]{2}', 'state'),
            TAXEX => $in->{tax_exempt} ? 'Y' : 'N',
        };
        my @lines = map +{
            SKU   => field($_->{sku}, '[A-Z0-9-]{1,20}', 'sku'),
            QTY   => field($_->{quantity}, '[1-9][0-9]{0,4}', 'quantity'),
            PRICE => old_money($_->{unit_cents}, 'unit_cents'),
        }, @{ $in->{lines} // [] };
        my $voucher = field($in->{voucher} // '', '[ -~]{0,20}', 'voucher');
        return sub {
            my $out = Acme::Pricing::price_order($cust, \@lines, $voucher);
            return {
                line_cents    => [ map { new_money($_) } @{ $out->{LINEAMT} } ],
                freight_cents => new_money($out->{FREIGHT}),
                tax_cents     => new_money($out->{TAX}),
                total_cents   => new_money($out->{TOTAL}),
            };
        };
    },
);

sub answer {
    my ($case) = @_;
    my $call   = eval { $PREPARE{ $case->{task} }->($case->{input}) } or return (fault => $@ =~ s/\n\z//r);
    my $output = eval { $call->() };
    return (output => $output) if $output;
    my $message = $@ =~ s/\n\z//r;
    return (error => { kind => $message =~ /\A[A-Z_]+\z/ ? $message : 'crash', message => $message });
}

$| = 1;
my $json = JSON::PP->new->utf8->canonical;
while (my $line = <STDIN>) {
    my $case = $json->decode($line);
    print $json->encode({ id => $case->{id}, answer($case) }), "\n";
}
