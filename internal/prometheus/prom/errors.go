package prom

import (
	"errors"
	"fmt"
)

// The ways in which a reply is not a usable value. Test for them with errors.Is.
var (
	ErrEmpty      = errors.New("the query matches no series")
	ErrNaN        = errors.New("the query gives NaN")
	ErrInfinite   = errors.New("the query gives an infinite value")
	ErrNegative   = errors.New("the query gives a negative value")
	ErrManySeries = errors.New("the query gives more than one series")
	ErrNotANumber = errors.New("the query does not give a number")
	ErrPartial    = errors.New("the reply came with a warning, so it may be partial")
	ErrLate       = errors.New("the reply is for another moment than the one asked for")
	ErrRejected   = errors.New("the query was rejected")
	ErrTooLarge   = errors.New("the reply is too large")
)

// The ways in which there is no reply. ErrTimeout and ErrDenied are kinds of ErrUnavailable.
var (
	ErrUnavailable = errors.New("no answer from Prometheus")
	ErrTimeout     = fmt.Errorf("%w", ErrUnavailable)
	ErrDenied      = fmt.Errorf("%w: access is denied", ErrUnavailable)
)

var errRedirect = errors.New("it redirects, perhaps to a sign-in page; give --prometheus the API's own address")
