package main

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// reloadAdvice finds a reload in an error's text: its flags, and what follows them up to the end of the clause.
	reloadAdvice = regexp.MustCompile(`replicant reload((?: --(?:skip-changes|cancel|truncate=\w+))*)((?: (?:'[^']*'|\\')+| [^\s;,:()` + "`" + `]+)*)`)
	adviceWord   = regexp.MustCompile(`(?:'[^']*'|\\')+|\S+`)
)

// advisedReloads returns the reload commands that a message names, quoted for a shell.
func advisedReloads(message string) (commands []string) {
	for _, match := range reloadAdvice.FindAllStringSubmatch(message, -1) {
		flags := match[1]
		tables, skips := strings.CutSuffix(match[2], " --skip-changes")
		if skips {
			flags += " --skip-changes"
		}
		if command := "replicant reload" + flags + " " + tableWords(tables); !slices.Contains(commands, command) {
			commands = append(commands, command)
		}
	}
	return commands
}

// tableWords quotes the names in a text that are not quoted yet. It gives a placeholder if the text names no table.
func tableWords(text string) string {
	var names []string
	for _, word := range adviceWord.FindAllString(text, -1) {
		switch {
		case strings.Contains(word, "."):
			names = append(names, word)
		case len(names) == 0:
			return anyTable
		default: // the name has a space
			names[len(names)-1] += " " + word
		}
	}
	if len(names) == 0 {
		return anyTable
	}
	for i, name := range names {
		if !strings.HasPrefix(name, "'") {
			names[i] = shellWord(name)
		}
	}
	return strings.Join(names, " ")
}

const anyTable = "DATABASE.TABLE"
