// Package progress shows how far long work has come.
package progress

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"
)

const (
	barWidth = 24
	// A terminal redraws one line often; a log gets a new line now and then.
	redrawEvery = 100 * time.Millisecond
	logEvery    = 2 * time.Second
)

// Bar is a progress bar. It is safe for concurrent use.
type Bar struct {
	out      io.Writer
	label    string
	terminal bool

	mu      sync.Mutex // guards the fields below
	shownAt time.Time
	drawn   bool
}

// New starts a bar on out, which is usually standard error.
func New(out io.Writer, label string) *Bar {
	file, isFile := out.(*os.File)
	return &Bar{out: out, label: label, terminal: isFile && term.IsTerminal(int(file.Fd()))}
}

// Set reports that done of total steps are finished.
func (b *Bar) Set(done, total int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	every := logEvery
	if b.terminal {
		every = redrawEvery
	}
	if time.Since(b.shownAt) < every || total < 1 {
		return
	}
	b.shownAt = time.Now()
	done = max(0, min(done, total))
	filled := barWidth * done / total
	line := fmt.Sprintf("%s [%s%s] %3d%%", b.label, strings.Repeat("#", filled), strings.Repeat("-", barWidth-filled), 100*done/total)
	if b.terminal {
		b.drawn = true
		_, _ = fmt.Fprint(b.out, "\r\x1b[K", line)
		return
	}
	_, _ = fmt.Fprintln(b.out, line)
}

// Close clears the bar from a terminal.
func (b *Bar) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.drawn {
		b.drawn = false
		_, _ = fmt.Fprint(b.out, "\r\x1b[K")
	}
}
