package describe

import (
	"encoding"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// DurationForm tells the user how a duration is written.
const DurationForm = `a time with a unit, such as "500ms", "30s", "5m" or "1h30m"`

// Set gives the setting the value that text spells. A list is separated by commas.
func (s Setting) Set(text string) error {
	value := s.value
	if value.Kind() == reflect.Pointer {
		value.Set(reflect.New(value.Type().Elem()))
		value = value.Elem()
	}
	var err error
	form := "a whole number in range"
	switch field := value.Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		return field.UnmarshalText([]byte(text))
	case *string:
		*field = text
	case *[]string:
		*field = splitList(text)
	case *bool:
		form = "true or false"
		*field, err = strconv.ParseBool(text)
	case *time.Duration:
		form = DurationForm
		*field, err = time.ParseDuration(text)
	case *int, *int16, *int32, *int64:
		var n int64
		n, err = strconv.ParseInt(text, 10, value.Type().Bits())
		value.SetInt(n)
	case *uint, *uint16, *uint32, *uint64:
		var n uint64
		n, err = strconv.ParseUint(text, 10, value.Type().Bits())
		value.SetUint(n)
	default:
		return fmt.Errorf("%s is a table, which only the configuration file can hold", s.Name)
	}
	if err != nil {
		return fmt.Errorf("%q is not %s", text, form)
	}
	return nil
}

// Has reports whether the setting is given or, if it is a map of texts, whether it has the key.
func (s Setting) Has(key string) bool {
	if entries, isMap := s.value.Interface().(map[string]string); isMap {
		_, found := entries[key]
		return found
	}
	return s.IsGiven()
}

// Add puts text under key in a map of texts, or at the end of a list. For any other setting it is Set.
func (s Setting) Add(key, text string) error {
	switch field := s.value.Addr().Interface().(type) {
	case *map[string]string:
		if *field == nil {
			*field = map[string]string{}
		}
		(*field)[key] = text
	case *[]string:
		*field = append(*field, text)
	default:
		return s.Set(text)
	}
	return nil
}

// listEntry ends at a comma, but not at that of a regular expression's {1,3}.
var listEntry = regexp.MustCompile(`(?:\{\d+,\d*\}|[^,])+`)

func splitList(text string) (entries []string) {
	for _, entry := range listEntry.FindAllString(text, -1) {
		if trimmed := strings.TrimSpace(entry); trimmed != "" {
			entries = append(entries, trimmed)
		}
	}
	return entries
}

// RewriteText replaces every text in the settings with what rewrite returns, in lists and maps too.
// An entry of a list is named by its number from 1, and one of a map by its key.
func (l List) RewriteText(rewrite func(s Setting, text string) string) {
	for _, s := range l {
		switch s.value.Kind() {
		case reflect.String:
			s.value.SetString(rewrite(s, s.value.String()))
		case reflect.Pointer:
			List{s.holding(s.value.Elem())}.RewriteText(rewrite)
		case reflect.Struct:
			s.members().RewriteText(rewrite)
		case reflect.Slice:
			for i := range s.value.Len() {
				List{s.entry(strconv.Itoa(i+1), s.value.Index(i))}.RewriteText(rewrite)
			}
		case reflect.Map:
			for _, key := range s.value.MapKeys() {
				value := reflect.New(s.Type().Elem()).Elem() // a map's own entries cannot be changed in place
				value.Set(s.value.MapIndex(key))
				List{s.entry(key.String(), value)}.RewriteText(rewrite)
				s.value.SetMapIndex(key, value)
			}
		}
	}
}

func (s Setting) entry(key string, value reflect.Value) Setting {
	return Setting{Name: s.nameOf(key), value: value, table: &s}
}
