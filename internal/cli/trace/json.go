package trace

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// collection gathers series by name, so that the pages of one export join up.
type collection struct {
	all   []series
	cells map[string][]cell
}

func (c *collection) add(one series, cells ...cell) {
	if _, known := c.cells[one.name]; !known {
		one.cells = func() []cell { return c.cells[one.name] }
		c.all = append(c.all, one)
	}
	c.cells[one.name] = append(c.cells[one.name], cells...)
}

func (r *reader) readJSON(text string) ([]series, error) {
	documents, err := parseJSON(text)
	if err != nil {
		return nil, err
	}
	r.pointIsDecimal = true
	found := &collection{cells: map[string][]cell{}}
	if err := r.collectEach(found, documents); err != nil {
		return nil, err
	}
	if len(found.all) == 0 {
		return nil, errors.New("the JSON holds no series; the query matched nothing in that time")
	}
	return found.all, nil
}

func (r *reader) collectEach(found *collection, nodes []*node) error {
	for _, one := range nodes {
		if err := r.collect(found, one); err != nil {
			return err
		}
	}
	return nil
}

// collect recognises the exports of Prometheus, CloudWatch and Grafana, and plain rows.
func (r *reader) collect(found *collection, n *node) error {
	for _, warning := range n.field("warnings").list() {
		r.note("Prometheus warned, so the data may be partial: %s.", quote(warning.text))
	}
	if n.field("NextToken").String() != "" {
		r.note("Line %d has a NextToken, so CloudWatch may have more pages than the file holds.", n.field("NextToken").line)
	}
	switch {
	case n.field("status").String() == "error" && n.field("error") != nil:
		return fmt.Errorf("line %d: it is an error from Prometheus, not data: %s", n.line, quote(n.field("error").text))
	case n.field("metric") != nil && n.field("values") != nil:
		return collectPrometheus(found, n)
	case n.field("resultType") != nil && n.field("resultType").text != "matrix":
		return fmt.Errorf("line %d: it is the reply to an instant query; save the reply of /api/v1/query_range", n.line)
	case n.field("Timestamps") != nil:
		name := cmp.Or(n.field("Label").String(), "values")
		one := series{name: strings.TrimSpace(n.field("Id").String() + " " + name), hint: name, usual: Count}
		return collectArrays(found, one, n.field("Timestamps"), n.field("Values"))
	case n.field("schema") != nil:
		return collectFrame(found, n)
	case n.keys == nil && n.text == "" && len(n.items) == 2 && n.items[0].text != "":
		found.add(series{name: "values"}, cell{n.line, n.items[0].text, n.items[1].text})
		return nil
	case n.keys == nil && n.text == "":
		return r.collectEach(found, n.items)
	}
	for _, wrapper := range []string{"data", "result", "MetricDataResults", "Datapoints", "series", "frames"} {
		if inner := n.field(wrapper); inner != nil && inner.text == "" {
			return r.collect(found, inner)
		}
	}
	return r.collectRow(found, n)
}

func collectPrometheus(found *collection, n *node) error {
	metric := n.field("metric")
	one := series{name: metric.field("__name__").String() + labelText(metric), hint: metric.field("__name__").String(), usual: PerSecond}
	// rate() drops the name, so a counter's name means the raw counter. A recording rule's has colons.
	if !strings.Contains(one.hint, ":") && (strings.HasSuffix(one.hint, "_total") || strings.HasSuffix(one.hint, "_count")) {
		one.hint, one.usual = "", Counter
	} else if unitOfName(one.hint) == Count {
		one.hint = ""
	}
	for _, pair := range n.field("values").list() {
		if len(pair.list()) != 2 {
			return fmt.Errorf("line %d: want a pair of a time and a value", pair.line)
		}
		found.add(one, cell{pair.line, pair.items[0].text, pair.items[1].text})
	}
	return nil
}

func labelText(labels *node) string {
	if labels == nil {
		return ""
	}
	var pairs []string
	for i, key := range labels.keys {
		if key != "__name__" {
			pairs = append(pairs, fmt.Sprintf("%s=%q", key, labels.items[i].text))
		}
	}
	slices.Sort(pairs)
	return "{" + strings.Join(pairs, ",") + "}"
}

func collectArrays(found *collection, one series, times, values *node) error {
	if len(times.list()) != len(values.list()) {
		return fmt.Errorf("line %d: %s has %d times but %d values", times.line, quote(one.name), len(times.list()), len(values.list()))
	}
	for i, value := range values.list() {
		found.add(one, cell{value.line, times.items[i].text, value.text})
	}
	return nil
}

// collectFrame reads one of Grafana's data frames, whose first field is the time.
func collectFrame(found *collection, n *node) error {
	schema := n.field("schema")
	fields, columns := schema.field("fields").list(), n.field("data").field("values").list()
	if len(fields) != len(columns) {
		return fmt.Errorf("line %d: the data frame has %d fields but %d columns", n.line, len(fields), len(columns))
	}
	for i := 1; i < len(fields); i++ {
		name := strings.TrimSpace(schema.field("refId").String()+" "+fields[i].field("name").String()) + labelText(fields[i].field("labels"))
		hint := name + " " + schema.field("meta").field("executedQueryString").String() + " " + fields[i].field("config").field("unit").String()
		if err := collectArrays(found, series{name: name, hint: hint}, columns[0], columns[i]); err != nil {
			return err
		}
	}
	return nil
}

// collectRow reads an object with a time and numbers, such as one of CloudWatch's Datapoints.
func (r *reader) collectRow(found *collection, n *node) error {
	when := slices.IndexFunc(n.keys, func(key string) bool {
		return strings.EqualFold(key, r.TimeColumn) || (r.TimeColumn == "" && timeHeading.MatchString(key))
	})
	if when < 0 {
		return fmt.Errorf("line %d: want the JSON of a Prometheus range query, of CloudWatch or of a Grafana data frame, or objects with a time and a number (--trace-time-column names the time)", n.line)
	}
	for i, key := range n.keys {
		_, known := found.cells[key]
		if value := n.items[i]; i != when && (known || isNumber(value.text)) {
			found.add(series{name: key, hint: key + " " + n.field("Unit").String()}, cell{value.line, n.items[when].text, value.text})
		}
	}
	return nil
}
