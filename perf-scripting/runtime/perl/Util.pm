# Arithmetic on times.

package Perf::Trace::Util;

use 5.014;
use warnings;
use Exporter 'import';

our @EXPORT = qw(avg nsecs nsecs_secs nsecs_nsecs nsecs_usecs nsecs_str print_nsecs clear_term);
our %EXPORT_TAGS = (all => \@EXPORT);

my $SECOND = 1_000_000_000;

sub avg { $_[0] / $_[1] }
sub nsecs { $_[0] * $SECOND + $_[1] }
sub nsecs_secs { $_[0] / $SECOND }
sub nsecs_usecs { $_[0] / 1000 }
sub nsecs_nsecs { $_[0] % $SECOND }
sub nsecs_str { sprintf '%5u.%09u', ($_[0] - nsecs_nsecs($_[0])) / $SECOND, nsecs_nsecs($_[0]) }
sub print_nsecs { print nsecs_str($_[0]) }
sub clear_term { print "\e[H\e[2J" }

1;
