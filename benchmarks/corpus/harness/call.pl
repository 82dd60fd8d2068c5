# Usage: call.pl SIDE FUNCTION PARAMETER...
use v5.36;
use JSON::PP;

my ($side, $name, @parameters) = @ARGV;
require "./${side}_code/code.pl";
my $json = JSON::PP->new->utf8->canonical;
$| = 1;
while (my $line = <STDIN>) {
    my $case = $json->decode($line);
    my %answer;
    unless (eval { %answer = (output => scalar main->can($name)->(@{ $case->{input} }{@parameters})); 1 }) {
        %answer = $@ =~ /^refused: (.*)/ ? (error => { kind => "refused", message => "$1" }) : (fault => "$@");
    }
    say $json->encode({ id => $case->{id}, %answer });
}
