# What a tracepoint's handler can learn from its context. Each is 0 if the tracepoint lacks it.

package Perf::Trace::Context;

use 5.014;
use warnings;
use Exporter 'import';

our @EXPORT = qw(common_pc common_flags common_lock_depth);
our %EXPORT_TAGS = (all => \@EXPORT);

sub _part { unpack 's', pack 'S', $_[0] >> 16 * $_[1] & 0xffff }

sub common_pc { _part($_[0], 0) }
sub common_flags { _part($_[0], 1) }
sub common_lock_depth { _part($_[0], 2) }

1;
