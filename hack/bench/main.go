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

// sizes are how much to run.
type sizes struct {
	seeds int
	// services are drawn from fieldSeed, for the field section.
	services  int
	fieldSeed uint64
}

// setup is what every section is given.
type setup struct {
	sizes
	// workloads are the user's traces, or else generated ones.
	workloads []workload
	recorded  bool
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
	var size sizes
	flag.IntVar(&size.seeds, "seeds", 10, "number of seeds")
	flag.IntVar(&size.services, "services", 30, "number of services in the field section")
	flag.Uint64Var(&size.fieldSeed, "seed", 1, "the seed that the field section's services are drawn from")
	docs := flag.String("docs", "docs", "`directory` of the pages to rewrite")
	flag.Parse()
	if err := runBench(*traces, *names, *docs, size); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func runBench(traces, names, docs string, size sizes) error {
	if size.seeds < 2 || size.services < 2 {
		return errors.New("an interval needs at least 2 seeds, and 2 services")
	}
	chosen, err := chooseSections(names, docs)
	if err != nil {
		return err
	}
	given := setup{sizes: size, recorded: traces != ""}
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
