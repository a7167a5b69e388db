package trace

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	kjson "sigs.k8s.io/json"
)

// readJSON reads each value in text: one for a document, or many for JSON Lines or pasted pages.
func (r *reader) readJSON(text string) ([]series, error) {
	if strings.Count(text, ",")+strings.Count(text, "}") > 2*maxRows {
		return nil, fmt.Errorf("it has over %d values, which is the limit; export a shorter time or fewer series", 2*maxRows)
	}
	r.pointIsDecimal = true
	found := &collection{reader: r, cells: map[string][]cell{}}
	lineAt := func(offset int64) int { return 1 + strings.Count(strings.TrimRight(text[:offset], "\n"), "\n") }
	decoder := json.NewDecoder(strings.NewReader(text))
	for {
		var document json.RawMessage
		var syntax *json.SyntaxError
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && found.sawNesting && !found.hasTimeSeries():
			return nil, errUnknownJSON
		case errors.Is(err, io.EOF) && len(found.all) == 0:
			return nil, errors.New("the JSON holds no series; the query matched nothing in that time")
		case errors.Is(err, io.EOF):
			return found.all, nil
		case errors.As(err, &syntax):
			return nil, fmt.Errorf("line %d: %w", lineAt(min(syntax.Offset, int64(len(text)))), err)
		case err != nil:
			return nil, fmt.Errorf("line %d: the JSON ends early; export it again", lineAt(int64(len(text))))
		}
		if err := found.collect(document, 1); err != nil {
			start := decoder.InputOffset() - int64(len(document))
			return nil, fmt.Errorf("the JSON from line %d: %w", lineAt(start+1), err)
		}
	}
}

// unmarshal refuses a field that comes twice, where encoding/json would keep the last.
func unmarshal[T any](raw []byte) (value T, err error) {
	repeated, err := kjson.UnmarshalStrict(raw, &value, kjson.DisallowDuplicateFields)
	return value, errors.Join(append(repeated, err)...)
}

func decodeInto[T any](raw []byte, add func(T) error) error {
	export, err := unmarshal[T](raw)
	if err != nil {
		return fmt.Errorf("%w: %w", errUnknownJSON, err)
	}
	return add(export)
}

// scalar is a string's text or a number as written. It is empty for null, an array or an object.
type scalar string

func (s *scalar) UnmarshalJSON(raw []byte) error {
	*s = scalar(textOf(raw))
	return nil
}

func textOf(raw []byte) (text string) {
	switch {
	case len(raw) == 0 || raw[0] == 'n' || raw[0] == '[' || raw[0] == '{':
	case raw[0] == '"':
		_ = json.Unmarshal(raw, &text) // the decoder has checked it
	default:
		text = string(raw)
	}
	return text
}

// object is a JSON object whose format is not yet known.
type object map[string]json.RawMessage

// collection gathers series by name, so that the pages of one export join up.
type collection struct {
	*reader
	all   []series
	cells map[string][]cell
	// sawNesting is set once a row holds a list or an object. Such a row may be the envelope of an unknown format.
	sawNesting bool
}

// hasTimeSeries is true once some series has two samples with a time.
func (c *collection) hasTimeSeries() bool {
	timed := func(one cell) bool { return isDate(one.time) || isNumber(one.time) }
	for _, cells := range c.cells {
		if first := slices.IndexFunc(cells, timed); first >= 0 && slices.ContainsFunc(cells[first+1:], timed) {
			return true
		}
	}
	return false
}

func (c *collection) add(one series, time, value string) {
	if c.cells[one.name] == nil {
		one.cells = func() []cell { return c.cells[one.name] }
		c.all = append(c.all, one)
	}
	at := position{number: len(c.cells[one.name]) + 1, inJSON: true}
	c.cells[one.name] = append(c.cells[one.name], cell{at, time, value})
}

func (c *collection) collect(raw json.RawMessage, depth int) error {
	if depth > maxNesting {
		return fmt.Errorf("it is nested over %d deep, which is the limit", maxNesting)
	}
	if textOf(raw) != "" {
		return errUnknownJSON
	}
	if raw[0] != '[' {
		return c.collectObject(raw, depth)
	}
	items, err := unmarshal[[]json.RawMessage](raw)
	if err != nil {
		return err
	}
	if len(items) == 2 && textOf(items[0]) != "" {
		c.add(series{name: "values"}, textOf(items[0]), textOf(items[1]))
		return nil
	}
	for _, item := range items {
		if err := c.collect(item, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// collectObject tells the exports of Prometheus, CloudWatch and Grafana from plain rows by their fields.
func (c *collection) collectObject(raw json.RawMessage, depth int) error {
	fields, err := unmarshal[object](raw)
	if err != nil || len(fields) == 0 {
		return err
	}
	warnings, _ := unmarshal[[]string](fields["warnings"]) // if it is not a list of text, it is not Prometheus'
	for _, warning := range warnings {
		c.note("Prometheus warned, so the data may be partial: %s.", quote(warning))
	}
	if textOf(fields["NextToken"]) != "" {
		c.note("The JSON has a NextToken, so CloudWatch may have more pages than the file holds.")
	}
	switch {
	case textOf(fields["status"]) == "error" && fields["error"] != nil:
		return fmt.Errorf("it is an error from Prometheus, not data: %s", quote(textOf(fields["error"])))
	case fields["resultType"] != nil && textOf(fields["resultType"]) != "matrix":
		return errors.New("it is the reply to an instant query; save the reply of /api/v1/query_range")
	case fields["metric"] != nil && fields["values"] != nil:
		return decodeInto(raw, c.addPrometheus)
	case fields["Timestamps"] != nil:
		return decodeInto(raw, c.addCloudWatch)
	case fields["schema"] != nil:
		return decodeInto(raw, c.addFrame)
	}
	for _, wrapper := range []string{"data", "result", "MetricDataResults", "Datapoints", "series", "frames"} {
		if inner := fields[wrapper]; inner != nil && textOf(inner) == "" {
			return c.collect(inner, depth+1)
		}
	}
	return c.collectRow(fieldNames(raw), fields)
}

// fieldNames lists a valid object's fields in the file's order, by which --trace-column counts.
func fieldNames(raw json.RawMessage) (names []string) {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	_, _ = decoder.Token()
	for decoder.More() {
		name, _ := decoder.Token()
		names = append(names, fmt.Sprint(name))
		_ = decoder.Decode(new(json.RawMessage))
	}
	return names
}

var errUnknownJSON = errors.New("its format is not one that is read; want CSV, or the JSON of a Prometheus range query, of CloudWatch " +
	"or of a Grafana data frame, or flat objects with a time and a number (--trace-time-column names the time)")

// collectRow reads an object with a time and numbers, such as one of CloudWatch's Datapoints.
func (c *collection) collectRow(names []string, fields object) error {
	when := slices.IndexFunc(names, func(name string) bool {
		return strings.EqualFold(name, c.TimeColumn) || (c.TimeColumn == "" && timeHeading.MatchString(name))
	})
	if when < 0 {
		return errUnknownJSON
	}
	for i, name := range names {
		c.sawNesting = c.sawNesting || fields[name][0] == '[' || fields[name][0] == '{'
		if value := textOf(fields[name]); i != when && (c.cells[name] != nil || isNumber(value)) {
			c.add(series{name: name, hint: name + " " + textOf(fields["Unit"])}, textOf(fields[names[when]]), value)
		}
	}
	return nil
}
