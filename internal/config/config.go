// Package config gathers the settings: flags beat REPLICANT_* variables, which beat the TOML file.
package config

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strings"

	"github.com/BurntSushi/toml"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/replicant-cdc/replicant/apply"
	"github.com/replicant-cdc/replicant/emit"
	"github.com/replicant-cdc/replicant/internal/admin"
	"github.com/replicant-cdc/replicant/internal/receive"
	"github.com/replicant-cdc/replicant/internal/takeover"
	"github.com/replicant-cdc/replicant/replicant"
)

// maxFileSize is far beyond any real configuration, and keeps a wrong path from being read whole.
const maxFileSize = 4 << 20

// Config is every setting. Each package owns its own; config.example.toml shows them all.
type Config struct {
	Stream string `toml:"name"`
	To     string `toml:"to"`
	State  string `toml:"state"`
	emit.Options
	Source   replicant.Options `toml:"source"`
	Target   apply.Options     `toml:"target"`
	Listen   admin.Options     `toml:"listen"`
	Receive  receive.Options   `toml:"receive"`
	Takeover takeover.Options  `toml:"takeover"`
	Log      Log               `toml:"log"`
}

// Log says what is written to stderr.
type Log struct {
	// Level is debug, info (the default), warn or error.
	Level string `toml:"level"`
	// Format is text (the default) or json.
	Format string `toml:"format"`
}

// LoadFile reads a TOML file into c.
func (c *Config) LoadFile(path string) error {
	text, err := readText(path)
	if err != nil {
		return fmt.Errorf("cannot read the configuration: %w", err)
	}
	meta, err := toml.Decode(text, c)
	var syntax toml.ParseError
	if errors.As(err, &syntax) {
		return fmt.Errorf("%s:%d: %s", path, syntax.Position.Line, describeSyntax(syntax))
	}
	if err != nil {
		return fmt.Errorf("%s: %s", path, strings.TrimPrefix(err.Error(), "toml: "))
	}
	var problems []error
	var reported string
	for _, key := range meta.Undecoded() {
		if name := key.String(); reported == "" || !strings.HasPrefix(name, reported+".") {
			reported = name
			problems = append(problems, fmt.Errorf("%s:%d: unknown setting %q; %s", path, lineOf(text, key), name, suggest(name)))
		}
	}
	return errors.Join(problems...)
}

// describeSyntax keeps the parser from quoting the text of a URL, which may hold a password.
func describeSyntax(err toml.ParseError) string {
	if err.LastKey == "to" || err.LastKey == "source.url" {
		return fmt.Sprintf("%s is not a TOML string: put the URL between single quotes", err.LastKey)
	}
	return err.Message
}

// readText accepts what editors save: UTF-8 with or without a byte-order mark, and UTF-16 with one.
func readText(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxFileSize {
		return "", fmt.Errorf("%s is larger than the limit of 4 MiB", path)
	}
	raw, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(raw))
	return text, err
}

// lineOf finds a key's line, which the parser does not tell for keys that it could not place.
func lineOf(text string, key toml.Key) int {
	last := regexp.QuoteMeta(key[len(key)-1])
	mention := regexp.MustCompile(`^[^#=]*(^|[\s.\["'])` + last + `["']?\s*[=.\]]`)
	table, first := "", 0
	for i, line := range strings.Split(text, "\n") {
		if header, _, ok := strings.Cut(strings.TrimSpace(line), "]"); ok && strings.HasPrefix(header, "[") {
			table = strings.Trim(header, "[ ")
		}
		if !mention.MatchString(line) {
			continue
		}
		if table == key.String() || table == key[:len(key)-1].String() {
			return i + 1
		}
		if first == 0 {
			first = i + 1
		}
	}
	return max(first, 1)
}

// settings returns each setting by its dotted name.
func (c *Config) settings() map[string]reflect.Value {
	found := map[string]reflect.Value{}
	collect(reflect.ValueOf(c).Elem(), "", found)
	return found
}

func collect(table reflect.Value, prefix string, found map[string]reflect.Value) {
	for field, value := range table.Fields() {
		switch name := field.Tag.Get("toml"); {
		case name == "-", !field.IsExported():
		case field.Anonymous:
			collect(value, prefix, found)
		case value.Kind() == reflect.Struct:
			collect(value, prefix+name+".", found)
		default:
			found[prefix+name] = value
		}
	}
}
