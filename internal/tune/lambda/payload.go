package lambda

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Payload is an event to invoke with, and its share of the traffic.
type Payload struct {
	Source string
	Body   []byte
	Weight float64
}

// ReadPayload reads FILE or FILE=WEIGHT. A JSON object or array may stand in place of the file's name.
func ReadPayload(argument string) (Payload, error) {
	payload := Payload{Source: argument, Weight: 1}
	if at := strings.LastIndexByte(argument, '='); at > 0 {
		if weight, err := strconv.ParseFloat(argument[at+1:], 64); err == nil {
			payload.Source, payload.Weight = argument[:at], weight
		}
	}
	if !(payload.Weight > 0) || math.IsInf(payload.Weight, 0) {
		return Payload{}, fmt.Errorf("payload %s: its weight is %g; want a number above 0", payload.Source, payload.Weight)
	}
	if strings.HasPrefix(payload.Source, "{") || strings.HasPrefix(payload.Source, "[") {
		// An event can hold secrets, which do not belong in the plan.
		payload.Source, payload.Body = "inline JSON", []byte(payload.Source)
	} else {
		body, err := os.ReadFile(payload.Source)
		if err != nil {
			return Payload{}, fmt.Errorf("payload: %w", err)
		}
		payload.Body, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), body)
		if err != nil {
			return Payload{}, fmt.Errorf("payload %s: %w", payload.Source, err)
		}
	}
	if err := json.Unmarshal(payload.Body, new(json.RawMessage)); err != nil {
		return Payload{}, fmt.Errorf("payload %s is not valid JSON: %w", payload.Source, err)
	}
	return payload, nil
}

func describePayloads(payloads []Payload) string {
	var total float64
	for _, payload := range payloads {
		total += payload.Weight
	}
	parts := make([]string, len(payloads))
	for i, payload := range payloads {
		parts[i] = payload.Source
		if len(payloads) > 1 {
			parts[i] += fmt.Sprintf(" (%.3g%%)", 100*payload.Weight/total)
		}
	}
	return strings.Join(parts, ", ")
}
