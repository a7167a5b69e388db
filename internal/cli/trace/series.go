package trace

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// series is one run of values in a file, still as text.
type series struct {
	name string
	// hint is whatever the file says about the series, from which its unit may show.
	hint string
	// usual is the unit that the file's format suggests, if any.
	usual Unit
	cells func() []cell
}

// position is where a value is: a line of a table or, since JSON is often one line, a sample of its series.
type position struct {
	number int
	inJSON bool
}

func (p position) String() string {
	if p.inJSON {
		return fmt.Sprintf("sample %d", p.number)
	}
	return fmt.Sprintf("line %d", p.number)
}

// cell is a value and its time, as written.
type cell struct {
	at          position
	time, value string
}

var errTooManySeries = fmt.Errorf("it has over %d series, which is the limit; export their sum", maxSeries)

// choose picks the series that the options ask for.
func (r *reader) choose(all []series) ([]series, error) {
	switch {
	case len(all) == 0:
		return nil, errors.New("it holds no series of numbers")
	case len(all) > maxSeries:
		return nil, errTooManySeries
	case r.Sum || (len(all) == 1 && r.Column == ""):
		return all, nil
	case r.Column == "":
		return nil, fmt.Errorf("%sit has %d series (%s); pick one with --trace-column, or add them up with --trace-sum", lineOf(all[1]), len(all), list(all))
	}
	var named []series
	for _, one := range all {
		if strings.EqualFold(one.name, strings.TrimSpace(r.Column)) {
			named = append(named, one)
		}
	}
	number, err := strconv.Atoi(r.Column)
	switch {
	case len(named) == 1:
		return named, nil
	case len(named) > 1:
		return nil, fmt.Errorf("%d series are named %q (%s); give --trace-column a number", len(named), r.Column, list(all))
	case err == nil && number >= 1 && number <= len(all):
		return all[number-1 : number], nil
	}
	return nil, fmt.Errorf("--trace-column: no series is named %q; it has %s", r.Column, list(all))
}

func lineOf(one series) string {
	if cells := one.cells(); len(cells) > 0 && !cells[0].at.inJSON {
		return fmt.Sprintf("%s: ", cells[0].at)
	}
	return ""
}

func list(all []series) string {
	const most = 8
	var names []string
	for i, one := range all[:min(len(all), most)] {
		names = append(names, fmt.Sprintf("%d: %s", i+1, quote(one.name)))
	}
	if len(all) > most {
		names = append(names, "...")
	}
	return strings.Join(names, ", ")
}
