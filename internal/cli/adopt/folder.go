package adopt

import (
	"errors"
	"slices"

	"github.com/foresail-dev/foresail/internal/cli/cluster"
	"github.com/foresail-dev/foresail/internal/cli/manifest"
)

// Edit changes the selected HPAs of a file, as File, ReleaseFile and ConvertFile do.
type Edit func(*manifest.File, cluster.Selection) (*Result, error)

// Folder edits each file that has a selected HPA. A file that fails is reported in the result, and does not stop the rest.
func Folder(folder *manifest.Folder, selection cluster.Selection, edit Edit) (*Result, error) {
	entries, err := FolderEntries(folder, selection)
	if err != nil {
		return nil, err
	}
	names := map[*manifest.File][]string{}
	for _, entry := range entries {
		file := entry.HPAObject.File()
		names[file] = append(names[file], entry.HPA.Name)
	}
	result := &Result{HPAs: Refused(folder)}
	var manifests []string
	for _, file := range folder.Files {
		if names[file] == nil {
			continue
		}
		one, err := edit(file, cluster.Selection{Names: names[file], Labels: selection.Labels})
		if err != nil {
			result.HPAs = append(result.HPAs, leftOut(file.Name, err))
			continue
		}
		for _, change := range one.HPAs {
			change.File = file.Name
			result.HPAs = append(result.HPAs, change)
		}
		manifests = append(manifests, one.Manifest)
		for _, edited := range one.Edited {
			if !slices.Contains(result.Edited, edited) {
				result.Edited = append(result.Edited, edited)
			}
		}
	}
	// A policy in a file of its own goes with its HPA, unless it was printed alone.
	for _, file := range result.Edited {
		if names[file] != nil || result.Count(Shadowed) > 0 {
			continue
		}
		text, err := file.Text()
		if err != nil {
			return nil, err
		}
		manifests = append(manifests, text)
	}
	result.Manifest = joinManifests(manifests)
	return result, nil
}

// FolderEntries is Entries for all the files of a folder that can be used.
func FolderEntries(folder *manifest.Folder, selection cluster.Selection) ([]manifest.Entry, error) {
	var selected []manifest.Entry
	for _, file := range folder.Files {
		entries, err := file.Entries()
		if err != nil {
			return nil, err
		}
		selected = append(selected, slices.DeleteFunc(entries, func(entry manifest.Entry) bool { return !selection.Picks(entry.HPA) })...)
	}
	err := checkFound(folder.Name, selection, selected)
	if err != nil && len(folder.Refused) > 0 {
		// What was asked for may be in there.
		err = errors.Join(err, folder.Refused[0].Err)
	}
	return selected, err
}

// Refused reports the files of a folder that cannot be used.
func Refused(folder *manifest.Folder) []Change {
	changes := make([]Change, len(folder.Refused))
	for i, refusal := range folder.Refused {
		changes[i] = leftOut(refusal.Path, refusal.Err)
	}
	return changes
}

func leftOut(path string, err error) Change {
	switch {
	case errors.Is(err, manifest.ErrPatch):
		err = skip{"Patch", err}
	case errors.Is(err, manifest.ErrTemplate):
		err = skip{"HelmTemplate", err}
	case errors.Is(err, manifest.ErrEmbedded):
		err = skip{"Embedded", err}
	}
	change := Change{File: path}
	change.stop(err, true)
	return change
}
