# Every kind of Perl handler, with the helper modules.

use strict;
use warnings;
use lib "$ENV{PERF_EXEC_PATH}/scripts/perl/Perf-Trace-Util/lib";
use Perf::Trace::Context;
use Perf::Trace::Core;
use Perf::Trace::Util;

my %counts;

sub frames {
    my $function = sub { join ',', @{ $_[0] }{qw(name start end binding)} };
    return join ';', map { join ' ', $_->{ip}, $_->{sym} ? $function->($_->{sym}) : '-', $_->{dso} // '-' } @{ $_[0] };
}

sub trace_begin { print "begin $0 @ARGV\n" }

sub trace_end { print "$_ $counts{$_}\n" for sort keys %counts }

sub sched::sched_switch {
    my ($name, $context, $cpu, $secs, $nsecs, $pid, $comm, $callchain, @fields) = @_;
    my $state = flag_str($name, 'prev_state', $fields[3]) // '';
    print join(' ', $name, nsecs($secs, $nsecs), @fields, "<$state>"), "\n";
    print join(' ', common_pc($context), trace_flag_str(common_flags($context)), common_lock_depth($context)), "\n";
}

sub trace_unhandled {
    my ($name, $context, $cpu, $secs, $nsecs, $pid, $comm, $callchain, @fields) = @_;
    print "$name $cpu $secs $nsecs $pid $comm [@fields] ", frames($callchain), "\n" if $counts{$name}++ < 3;
}

sub process_event {
    my ($record, $attr, $sample, $raw) = @_;
    my @values = (unpack('L S S', $record), unpack('L L Q5', $attr), unpack('Q l l Q5', $sample), length $raw);
    print "sample @values\n" if $counts{samples}++ < 5;
}
