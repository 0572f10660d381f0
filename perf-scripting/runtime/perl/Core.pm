# The names that tracepoints give to their values.

package Perf::Trace::Core;

use 5.014;
use warnings;
use Exporter 'import';

our @EXPORT = qw(
    flag_str define_flag_field define_flag_value dump_flag_fields trace_flag_str
    symbol_str define_symbolic_field define_symbolic_value dump_symbolic_fields
);
our %EXPORT_TAGS = (all => \@EXPORT);

# By event and field.
my (%flags, %delimiters, %symbols);

my %TRACE_FLAGS = qw(0 NONE 1 IRQS_OFF 2 IRQS_NOSUPPORT 4 NEED_RESCHED 8 HARDIRQ 16 SOFTIRQ);

sub define_flag_field { $delimiters{$_[0]}{$_[1]} = $_[2] }
sub define_flag_value { $flags{$_[0]}{$_[1]}{$_[2]} = $_[3] }
sub define_symbolic_field { $symbols{$_[0]}{$_[1]} //= {} }
sub define_symbolic_value { $symbols{$_[0]}{$_[1]}{$_[2]} = $_[3] }

sub _in_order { sort { $a <=> $b } keys %{ $_[0] } }

# The names of the masks in a value, from the lowest, or undef. Each bit counts for one mask only.
sub _spell {
    my ($value, $names, $separator) = @_;
    return $names->{0} if !$value;
    my @set;
    for my $mask (map { 0 + $_ } grep { $_ } _in_order($names)) {
        next if ($value & $mask) != $mask;
        $value ^= $mask;
        push @set, $names->{$mask};
    }
    return @set ? join($separator, @set) : undef;
}

sub flag_str {
    my ($event, $field, $value) = @_;
    my $delimiter = $delimiters{$event}{$field};
    return _spell($value, $flags{$event}{$field} // {}, $delimiter ? " $delimiter " : '');
}

sub symbol_str {
    my ($event, $field, $value) = @_;
    return ($symbols{$event}{$field} // {})->{ 0 + $value };
}

sub trace_flag_str { _spell($_[0], \%TRACE_FLAGS, ' | ') }

sub _dump {
    my ($tables, $delimiters) = @_;
    for my $event (grep { %{ $tables->{$_} } } sort keys %$tables) {
        say "event $event:";
        for my $field (sort keys %{ $tables->{$event} }) {
            my $names = $tables->{$event}{$field};
            say "    field: $field:";
            say '        delim: ', $delimiters->{$event}{$field} // '' if $delimiters;
            say "        value $_: $names->{$_}" for _in_order($names);
        }
    }
}

sub dump_flag_fields { _dump(\%flags, \%delimiters) }
sub dump_symbolic_fields { _dump(\%symbols) }

1;
