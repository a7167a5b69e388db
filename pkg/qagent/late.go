package qagent

import (
	"errors"
	"slices"
)

// Ticket stands for an action whose outcome is not known yet.
type Ticket uint64

// ErrUnknownTicket means that a ticket was never issued, is settled already, or has lapsed.
var ErrUnknownTicket = errors.New("qagent: the ticket is not open")

// maxOpenTickets bounds the memory of a caller who never settles: the oldest ticket lapses.
const maxOpenTickets = 4096

// pendingActions holds the actions that wait for their outcomes, oldest first.
type pendingActions[S any] struct {
	actions []pendingAction[S]
	issued  Ticket
}

type pendingAction[S any] struct {
	ticket Ticket
	state  S
	action int
}

func (p *pendingActions[S]) open(state S, action int) Ticket {
	if len(p.actions) >= maxOpenTickets {
		p.actions = p.actions[1:]
	}
	p.issued++
	p.actions = append(p.actions, pendingAction[S]{p.issued, state, action})
	return p.issued
}

// settle closes a ticket, unless learn rejects the outcome.
func (p *pendingActions[S]) settle(ticket Ticket, outcome Outcome[S], learn func(S, int, Outcome[S]) error) error {
	i := slices.IndexFunc(p.actions, func(w pendingAction[S]) bool { return w.ticket == ticket })
	if i < 0 {
		return ErrUnknownTicket
	}
	if err := learn(p.actions[i].state, p.actions[i].action, outcome); err != nil {
		return err
	}
	p.actions = slices.Delete(p.actions, i, i+1)
	return nil
}
