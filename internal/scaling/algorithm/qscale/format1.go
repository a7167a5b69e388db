package qscale

import (
	"errors"
	"math/rand/v2"
)

// This file is format 1: what released versions stored. Its types are frozen, since gob matches fields by name
// and silently drops the rest.
//
// Array sizes are literal and the struct literals have no keys, so that resizing a live array or adding a live
// field does not compile. Such a change takes a new format, with a migration in UnmarshalBinary.

type savedV1 struct {
	Format              int
	State               agentV1
	Learner, Forecaster []byte
}

type agentV1 struct {
	Recent highsV1
	Watch  trackerV1
	Record [4]reservoirV1
	Seen   [9]uint8
	Source *rand.PCG
}

type highsV1 struct {
	High, DayHigh float64
	At            int64
}

func (s agentState) stored() agentV1 {
	var replay [len(s.replay)]reservoirV1
	for i := range replay {
		replay[i] = s.replay[i].stored()
	}
	return agentV1{highsV1{s.highs.high, s.highs.dayHigh, s.highs.at}, s.tracker.stored(), replay, s.seen, s.source}
}

func (v agentV1) live() agentState {
	var replay [len(v.Record)]reservoir
	for i := range replay {
		replay[i] = v.Record[i].live()
	}
	return agentState{recentHighs{v.Recent.High, v.Recent.DayHigh, v.Recent.At}, v.Watch.live(), replay, v.Seen, v.Source}
}

type trackerV1 struct {
	Open   []openFrameV1
	SeenAt int64
}

type openFrameV1 struct {
	Start, Due    int64
	Outlook       outlookV1
	Highest, Last float64
}

type outlookV1 struct {
	Load    float64
	Context contextV1
}

type contextV1 struct{ Median, Tail, High int8 }

func (t frameTracker) stored() trackerV1 {
	open := make([]openFrameV1, len(t.open))
	for i, f := range t.open {
		c := f.outlook.context
		ahead := outlookV1{f.outlook.load, contextV1{int8(c.median), int8(c.tail), int8(c.high)}}
		open[i] = openFrameV1{f.start, f.due, ahead, f.highest, f.last}
	}
	return trackerV1{open, t.seenAt}
}

func (v trackerV1) live() frameTracker {
	open := make([]openFrame, len(v.Open))
	for i, f := range v.Open {
		c := f.Outlook.Context
		ahead := outlook{f.Outlook.Load, context{ratio(c.Median), ratio(c.Tail), ratio(c.High)}}
		open[i] = openFrame{f.Start, f.Due, ahead, f.Highest, f.Last}
	}
	return frameTracker{open, v.SeenAt}
}

type reservoirV1 struct {
	Frames framesV1
	Count  float64
}

func (r reservoir) stored() reservoirV1 {
	frames := make(framesV1, len(r.frames))
	for i, f := range r.frames {
		frames[i] = frameV1{
			f.context.median, f.context.tail, f.context.high, f.next.median, f.next.tail, f.next.high, f.peak, f.atLead, f.drift,
		}
	}
	return reservoirV1{frames, r.count}
}

func (v reservoirV1) live() reservoir {
	frames := make([]frame, len(v.Frames))
	for i, f := range v.Frames {
		frames[i] = frame{context{f[0], f[1], f[2]}, context{f[3], f[4], f[5]}, f[6], f[7], f[8]}
	}
	return reservoir{frames, v.Count}
}

type frameV1 [9]ratio

// framesV1 are written a column at a time, since like values side by side compress well.
type framesV1 []frameV1

func (f framesV1) MarshalBinary() ([]byte, error) {
	columns := make([]byte, len(frameV1{})*len(f))
	for i := range f {
		for column, value := range f[i] {
			columns[column*len(f)+i] = byte(value)
		}
	}
	return columns, nil
}

func (f *framesV1) UnmarshalBinary(columns []byte) error {
	if len(columns)%len(frameV1{}) != 0 {
		return errors.New("its record of traffic is cut short")
	}
	read := make(framesV1, len(columns)/len(frameV1{}))
	for i := range read {
		for column := range read[i] {
			read[i][column] = ratio(columns[column*len(read)+i])
		}
	}
	*f = read
	return nil
}
