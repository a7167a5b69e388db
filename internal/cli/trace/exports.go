package trace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// labels are a Prometheus series' labels. They print as in PromQL, without the metric's name.
type labels map[string]scalar

func (l labels) String() string {
	if l == nil {
		return ""
	}
	var pairs []string
	for name, value := range l {
		if name != "__name__" {
			pairs = append(pairs, fmt.Sprintf("%s=%q", name, value))
		}
	}
	slices.Sort(pairs)
	return "{" + strings.Join(pairs, ",") + "}"
}

// prometheusSeries is one result of a range query.
type prometheusSeries struct {
	Metric labels     `json:"metric"`
	Values [][]scalar `json:"values"`
}

func (c *collection) addPrometheus(result prometheusSeries) error {
	name := string(result.Metric["__name__"])
	one := series{name: name + result.Metric.String(), hint: name, usual: PerSecond}
	// rate() drops the name, so a counter's name means the raw counter. A recording rule's has colons.
	if !strings.Contains(name, ":") && (strings.HasSuffix(name, "_total") || strings.HasSuffix(name, "_count")) {
		one.hint, one.usual = "", Counter
	} else if unitOfName(name) == Count {
		one.hint = ""
	}
	for i, pair := range result.Values {
		if len(pair) != 2 {
			return fmt.Errorf("sample %d of %s: want a pair of a time and a value", i+1, quote(one.name))
		}
		c.add(one, string(pair[0]), string(pair[1]))
	}
	return nil
}

// cloudWatchSeries is one result of get-metric-data.
type cloudWatchSeries struct {
	ID                 string `json:"Id"`
	Label              string
	Timestamps, Values []scalar
}

func (c *collection) addCloudWatch(result cloudWatchSeries) error {
	label := cmp.Or(result.Label, "values")
	return c.addArrays(series{name: strings.TrimSpace(result.ID + " " + label), hint: label, usual: Count}, result.Timestamps, result.Values)
}

// frame is one of Grafana's data frames. Its first field is the time.
type frame struct {
	Schema struct {
		RefID string `json:"refId"`
		Meta  struct {
			Query string `json:"executedQueryString"`
		} `json:"meta"`
		Fields []struct {
			Name   string `json:"name"`
			Labels labels `json:"labels"`
			Config struct {
				Unit string `json:"unit"`
			} `json:"config"`
		} `json:"fields"`
	} `json:"schema"`
	Data struct {
		Values [][]scalar `json:"values"`
	} `json:"data"`
}

func (c *collection) addFrame(f frame) error {
	fields, columns := f.Schema.Fields, f.Data.Values
	if len(fields) != len(columns) {
		return fmt.Errorf("a data frame has %d fields but %d columns", len(fields), len(columns))
	}
	for i := 1; i < len(fields); i++ {
		name := strings.TrimSpace(f.Schema.RefID+" "+fields[i].Name) + fields[i].Labels.String()
		hint := name + " " + f.Schema.Meta.Query + " " + fields[i].Config.Unit
		if err := c.addArrays(series{name: name, hint: hint}, columns[0], columns[i]); err != nil {
			return err
		}
	}
	return nil
}

func (c *collection) addArrays(one series, times, values []scalar) error {
	if len(times) != len(values) {
		return fmt.Errorf("%s has %d times but %d values", quote(one.name), len(times), len(values))
	}
	for i, value := range values {
		c.add(one, string(times[i]), string(value))
	}
	return nil
}
