package trace

import (
	"fmt"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // so that --trace-time-zone works on any machine

	"github.com/spf13/pflag"
)

// Options settle what a file leaves ambiguous. The zero value infers all that it safely can.
type Options struct {
	// Column picks a series by name or by number, from 1. Sum adds them all up instead.
	Column string
	Sum    bool
	// TimeColumn picks the column of times by name or by number, from 1.
	TimeColumn string
	Unit       Unit
	Decimal    Decimal
	Dates      Dates
	// TimeZone is the IANA zone of times that name none. The default is UTC.
	TimeZone string
	// Step is the time that each row covers.
	Step time.Duration
	// ZeroGaps reads missing rows as no traffic, as CloudWatch means them.
	ZeroGaps bool
	// SkipInvalid leaves out rows that cannot be read.
	SkipInvalid bool
}

// Decimal is a file's decimal mark.
type Decimal string

// The decimal marks.
const (
	DecimalPoint Decimal = "point"
	DecimalComma Decimal = "comma"
)

// Dates is how a file writes times, where they do not show it themselves.
type Dates string

// The orders of a date's numbers, and the meanings of a bare number.
const (
	DayFirst    Dates = "dmy"
	MonthFirst  Dates = "mdy"
	YearFirst   Dates = "ymd"
	Seconds     Dates = "seconds"
	Minutes     Dates = "minutes"
	Spreadsheet Dates = "spreadsheet"
)

// AddFlags registers the flags that the reader's errors name. The command adds --trace itself.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.Column, "trace-column", "", "the series to read, by `name` or number, in a trace that has several")
	flags.BoolVar(&o.Sum, "trace-sum", false, "add up the trace's series, and rows that share a time")
	flags.StringVar(&o.TimeColumn, "trace-time-column", "", "the trace's column of times, by `name` or number")
	flags.Var(unitFlag{&o.Unit}, "trace-values", "what the trace's values are: "+unitChoices)
	addChoice(flags, &o.Decimal, "trace-decimal", "the trace's decimal mark", DecimalPoint, DecimalComma)
	addChoice(flags, &o.Dates, "trace-dates", "how the trace writes times", DayFirst, MonthFirst, YearFirst, Seconds, Minutes, Spreadsheet)
	flags.StringVar(&o.TimeZone, "trace-time-zone", "", "IANA `zone` of times that name none (default UTC)")
	flags.DurationVar(&o.Step, "trace-step", 0, "the time that each row covers (default: the usual time between rows)")
	flags.BoolVar(&o.ZeroGaps, "trace-zero-gaps", false, "read missing rows as no traffic, as CloudWatch means them")
	flags.BoolVar(&o.SkipInvalid, "trace-skip-invalid", false, "leave out rows whose time or value cannot be read")
}

const unitChoices = "count, per-second, per-minute, per-hour, a period such as per-5m, or counter"

type unitFlag struct{ unit *Unit }

func (f unitFlag) String() string { return string(*f.unit) }
func (f unitFlag) Type() string   { return "string" }

func (f unitFlag) Set(text string) error {
	switch unit := Unit(text); {
	case unit == Count || unit == Counter:
		*f.unit = unit
	case unit.period() > 0:
		*f.unit = per(unit.period())
	default:
		return fmt.Errorf("want one of %s", unitChoices)
	}
	return nil
}

// choice is a flag with a fixed set of values.
type choice[T ~string] struct {
	value   *T
	allowed []string
}

func addChoice[T ~string](flags *pflag.FlagSet, value *T, name, usage string, allowed ...T) {
	flag := choice[T]{value: value}
	for _, one := range allowed {
		flag.allowed = append(flag.allowed, string(one))
	}
	flags.Var(flag, name, usage+": "+strings.Join(flag.allowed, ", "))
}

func (c choice[T]) String() string { return string(*c.value) }
func (c choice[T]) Type() string   { return "string" }

func (c choice[T]) Set(text string) error {
	if !slices.Contains(c.allowed, text) {
		return fmt.Errorf("want one of %s", strings.Join(c.allowed, ", "))
	}
	*c.value = T(text)
	return nil
}
