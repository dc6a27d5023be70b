package advice

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/conversion"
)

// Django stores a DurationField in MySQL as a BIGINT of microseconds, which no definition tells from a BigIntegerField.

const (
	nonZero       trait = "not zero"
	secondOrMore  trait = "a second or more"
	partOfMinutes trait = "not whole minutes"
)

var durationProbes = []probe{
	probeOf(nonZero, func(v events.Value) bool { return v.Int() != 0 }),
	probeOf(secondOrMore, func(v events.Value) bool { return v.Int()/time.Second.Microseconds() != 0 }),
	probeOf(partOfMinutes, func(v events.Value) bool { return v.Int()%time.Minute.Microseconds() != 0 }),
}

var (
	spanWord = regexp.MustCompile(`(^|_)(duration|elapsed|took|spent|timeout|interval|delay|ttl|lifetime|runtime|uptime|downtime|span|timespan|period|timedelta)(_|$)`)
	// numberWord shows that a column counts something: a unit, an id, an amount.
	numberWord = regexp.MustCompile(`(^|_)(id|ns|us|ms|s|(nano|micro|milli)?sec(ond)?s?|millis|micros|min(ute)?s|hours|days|count|size|bytes|amount|price|cents|number)$`)
)

// mayBeDuration leaves out keys, and columns whose names say what they count.
func (c *column) mayBeDuration() bool {
	return c.isOfDjango(events.BigInt) && !c.Unsigned && !c.AutoIncrement && !c.inKey() && !c.refers && !c.referred && !numberWord.MatchString(strings.ToLower(c.Name))
}

// durationEvidence says why a column is taken for a DurationField, or nothing if it is not.
func (c *column) durationEvidence() string {
	const fewest = 3 // one or two round numbers may be chance
	name, count, long := strings.ToLower(c.Name), c.kin.counts[nonZero], c.kin.counts[secondOrMore]
	switch {
	case count > 0 && spanWord.MatchString(name) && 2*long >= count:
		return "Its name and the size of its values suggest that this is one"
	case strings.Contains(name, "duration") && (count < fewest || long > 0):
		return "Its name suggests that this is one"
	case count >= fewest && c.kin.counts[partOfMinutes] == 0:
		return "All its values are whole minutes in microseconds, which suggests that this is one"
	}
	return ""
}

func (y typist) findDurations() {
	var doubtful []*column
	for _, c := range y.columns(func(c *column) bool { return y.isOpen(c) && c.mayBeDuration() }) {
		evidence := c.durationEvidence()
		if evidence == "" {
			doubtful = append(doubtful, c)
			continue
		}
		y.enter("target.convert", c.key, conversion.Microseconds,
			fmt.Sprintf("%s %s, so it becomes an interval. Remove this entry if the model has a BigIntegerField.", djangoDuration, evidence))
	}
	if len(doubtful) > 0 {
		y.note("Look up %s in the models. A DurationField is a plain BIGINT in MySQL, and these stay numbers. "+
			"For each that is one, add an entry such as %q = %q to target.convert.", all(namesOf(doubtful)), doubtful[0].key, conversion.Microseconds)
	}
}
