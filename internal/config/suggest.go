package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// suggest names the setting or table that a misspelt or misplaced name most likely means.
func suggest(name string) string {
	known := slices.Sorted(maps.Keys(new(Config).settings()))
	for _, setting := range known {
		if dot := strings.LastIndexByte(setting, '.'); dot > 0 {
			known = append(known, setting[:dot])
		}
	}
	leaf := func(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }
	cost := func(setting string) int { return min(distance(name, setting), 1+distance(leaf(name), leaf(setting))) }
	nearest := slices.MinFunc(known, func(a, b string) int { return cost(a) - cost(b) })
	if cost(nearest) > max(2, len(leaf(name))/2) {
		return "config.example.toml lists them all"
	}
	return fmt.Sprintf("did you mean %q?", nearest)
}

// distance counts the characters to insert, delete or replace to turn a into b.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
