// Command bench runs the simulated experiments and rewrites their tables in the docs.
// Everything is seeded, so the same code and traces give the same tables.
package main

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// section is an experiment. Its Markdown goes between <!-- bench:name --> and <!-- /bench:name --> in a page of the docs.
type section struct {
	name, page string
	run        func(setup) (markdown string, err error)
}

// setup is what every section is given.
type setup struct {
	seeds int
	// workloads are the user's traces, or else generated ones.
	workloads []workload
	// source says which, as in "8 recorded traces".
	source string
}

var sections = map[string]section{}

// register adds a section, from a file of its own: var _ = register(section{...}).
func register(s section) bool {
	sections[s.name] = s
	return true
}

func main() {
	traces := flag.String("traces", "", "`directory` of CSV traces (default: generated workloads)")
	names := flag.String("sections", "", "comma-separated `names` of the sections to run (default: all)")
	seeds := flag.Int("seeds", 10, "number of seeds")
	docs := flag.String("docs", "docs", "`directory` of the pages to rewrite")
	flag.Parse()
	if err := runBench(*traces, *names, *docs, *seeds); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func runBench(traces, names, docs string, seeds int) error {
	if seeds < 2 {
		return errors.New("an interval needs at least 2 seeds")
	}
	chosen, err := chooseSections(names, docs)
	if err != nil {
		return err
	}
	given := setup{seeds: seeds}
	given.workloads, given.source, err = loadWorkloads(traces)
	if err != nil {
		return err
	}
	for _, s := range chosen {
		fmt.Fprintf(os.Stderr, "running %s for %s\n", s.name, s.page)
		markdown, err := s.run(given)
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		fmt.Println(markdown)
		if err := rewritePage(filepath.Join(docs, s.page), s.name, markdown); err != nil {
			return err
		}
	}
	return nil
}

// chooseSections also checks the markers, so that a missing one does not waste a run.
func chooseSections(names, docs string) ([]section, error) {
	all := slices.Sorted(maps.Keys(sections))
	wanted := all
	if names != "" {
		wanted = strings.Split(names, ",")
	}
	var chosen []section
	for _, name := range wanted {
		s, known := sections[strings.TrimSpace(name)]
		if !known {
			return nil, fmt.Errorf("there is no section %q; want any of %s", name, strings.Join(all, ", "))
		}
		if _, _, err := splitPage(filepath.Join(docs, s.page), s.name); err != nil {
			return nil, err
		}
		chosen = append(chosen, s)
	}
	return chosen, nil
}
