# Stop the clock and seed randomness.
package LikewiseFrozen;

my $NOW  = 0 + $ENV{LIKEWISE_NOW};
my $SEED = 0 + $ENV{LIKEWISE_SEED};

*CORE::GLOBAL::time      = sub ()   { $NOW };
*CORE::GLOBAL::localtime = sub (;$) { CORE::localtime(@_ ? $_[0] : $NOW) };
*CORE::GLOBAL::gmtime    = sub (;$) { CORE::gmtime(@_ ? $_[0] : $NOW) };

# Back to where every case starts.
sub restart { srand $SEED; $^T = $NOW }
restart();

1;
