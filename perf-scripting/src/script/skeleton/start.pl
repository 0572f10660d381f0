# Handlers for `ferf script -s` or `perf script -s`, written by `ferf script -g perl`.
# Delete those that you do not need: a tracepoint without one goes to trace_unhandled, if that is left.

use lib "$ENV{PERF_EXEC_PATH}/scripts/perl/Perf-Trace-Util/lib";
use Perf::Trace::Context;
use Perf::Trace::Core;
use Perf::Trace::Util;

sub trace_begin {
}

sub trace_end {
}

sub trace_unhandled {
    my ($event_name, $context, $cpu, $secs, $nsecs, $pid, $comm, $callchain, @fields) = @_;

    print_header($event_name, $cpu, $secs, $nsecs, $pid, $comm);
    print "@fields\n";
    print_backtrace($callchain);
}

sub print_header {
    printf "%-20s %5u %05u.%09u %8u %-20s ", @_;
}

sub print_fields {
    print join(", ", map { "$_->[0]=" . ($_->[1] // "") } @_), "\n";
}

sub print_backtrace {
    my ($callchain) = @_;

    printf "\t[%x]%s\n", $_->{ip}, $_->{sym} ? " $_->{sym}{name}" : "" for @$callchain;
}
