package advice

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/conversion"
)

// This file has the types that a framework's own migrations would have made, where they are not the profile's.

const (
	// unlike is the trait of a value that the type which its framework would choose does not hold as it is.
	unlike trait = "unlike"
	// unversioned is that of 32 digits without a UUID's version and variant, as most MD5 digests are.
	unversioned trait = "unversioned"
)

var (
	uuidDigits    = regexp.MustCompile(`^[0-9a-f]{32}$`)
	versionedUUID = regexp.MustCompile(`^.{12}[1-8].{3}[89ab]`)
)

// Django makes CHAR columns only for these two fields. Its other text is VARCHAR or LONGTEXT.
func (c *column) mayBeUUID() bool    { return c.isOfDjango(events.Char) && c.Length == 32 }
func (c *column) mayBeAddress() bool { return c.isOfDjango(events.Char) && c.Length == 39 }

func (c *column) isOfDjango(t events.Type) bool { return c.table.framework == django && c.Type == t }

func frameworkProbes(c *column) []probe {
	switch {
	case c.mayBeUUID():
		return []probe{
			probeOf(unlike, func(v events.Value) bool { return !uuidDigits.Match(v.Bytes()) }),
			probeOf(unversioned, func(v events.Value) bool { return !versionedUUID.Match(v.Bytes()) }),
		}
	case c.mayBeAddress():
		return []probe{probeOf(unlike, func(v events.Value) bool {
			address, err := netip.ParseAddr(string(v.Bytes()))
			return err != nil || address.Zone() != "" || address.String() != string(v.Bytes())
		})}
	case c.isJSON:
		return []probe{jsonProbe(c)}
	case c.mayBeDuration():
		return durationProbes
	}
	return nil
}

func (y typist) suitDjango() {
	y.giveType("datetime", "timestamptz", "Django expects a time zone in the column of a DateTimeField.",
		func(c *column) bool { return c.isOfDjango(events.DateTime) })
	y.giveType("char(32)", "uuid", "This is how Django stores a UUIDField in MySQL, and every value is a UUID.", y.isUUID)
	if !y.in.Dialect.FewTypes {
		y.giveType("char(39)", "inet", "This is how Django stores a GenericIPAddressField in MySQL, and every value is an address.",
			func(c *column) bool { return c.mayBeAddress() && c.kin.counts[unlike] == 0 })
	}
	y.noteText(`If that is a UUIDField, mend the values and give it the type "uuid" in target.types, or Django's look-ups will fail.`,
		"values that are not Django's UUIDs", func(c *column) bool { return c.mayBeUUID() && !y.isUUID(c) })
	y.noteText(`If that is a GenericIPAddressField, mend the values and give it the type "inet" in target.types, or Django's look-ups will fail.`,
		"values that inet would refuse or respell", func(c *column) bool { return c.mayBeAddress() && c.kin.counts[unlike] > 0 })
	y.keepSessionKeysExact()
	y.findDurations()
	y.deferForeignKeys()
}

// keepSessionKeysExact spares citext a key that Django draws in lower case and looks up as it is. Models often refer to it.
func (y typist) keepSessionKeysExact() {
	isKey := func(c *column) bool {
		return c.isOfDjango(events.VarChar) && c.table.Name == "django_session" && c.Name == "session_key" && y.isOpen(c)
	}
	for _, key := range y.columns(isKey) {
		for _, c := range key.kin.columns {
			if y.isOpen(c) {
				y.enter("target.types", c.key, fmt.Sprintf("varchar(%d)", c.Length),
					"Django's session keys need not ignore case, and with this type a later migration can add a foreign key to them.")
			}
		}
	}
}

func (y typist) noteText(advice, what string, test func(*column) bool) {
	if kept := y.columns(func(c *column) bool { return y.isOpen(c) && test(c) }); len(kept) > 0 {
		y.note("There are %s in %s, so the type stays text. %s", what, all(namesOf(kept)), advice)
	}
}

// isUUID asks more of the values in a table that Django may not have made, where CHAR(32) is as likely to hold digests.
func (y typist) isUUID(c *column) bool {
	return c.mayBeUUID() && c.kin.counts[unlike] == 0 && (c.kin.counts[unversioned] == 0 || slices.ContainsFunc(c.kin.columns, y.isInApp))
}

// isInApp reports whether a column's table has the name that Django gives by default, which starts with that of an app.
func (y typist) isInApp(c *column) bool {
	ledger, name := y.named[events.TableName{Database: c.table.Database, Name: djangoLedger}], strings.ToLower(c.table.Name)
	for i, letter := range name {
		if letter == '_' && ledger != nil && ledger.apps[name[:i]] {
			return true
		}
	}
	return false
}

func (y typist) deferForeignKeys() {
	needed := slices.ContainsFunc(y.tables, func(t *table) bool { return t.framework == django && t.existing == nil && len(t.ForeignKeys) > 0 })
	switch {
	case !needed:
	case y.in.Dialect.Name == postgres.PostgreSQL.Name:
		y.set("target.defer_foreign_keys", "true",
			"Django counts on foreign keys that are checked at the commit, as when it loads fixtures or deletes rows that refer to each other.")
	default:
		y.note("Foreign keys are checked at each statement in this target, and Django's backend for PostgreSQL counts on deferred ones. " +
			"Use a backend that is made for this engine.")
	}
}

// suitLaravel needs a zone, since the application has seen its TIMESTAMP values on the server's clock.
func (y typist) suitLaravel() {
	if y.in.Given.DatetimeZone == "" && y.serverZone() == "" {
		return
	}
	y.keepClock(laravel, "Laravel's migrations make timestamps without a time zone.")
}

// suitRails does not wait for a zone. Without one the stream refuses to start, whereas timestamptz would shift the times unnoticed.
func (y typist) suitRails() {
	y.keepClock(rails, "Rails takes the time that MySQL shows for UTC. On PostgreSQL its sessions are in UTC, so timestamptz would show another.")
	for _, c := range y.columns(func(c *column) bool {
		return c.table.framework == rails && c.Type == events.Float && c.Length == 0 && y.isOpen(c)
	}) {
		y.enter("target.convert", c.key, conversion.Shortest, "Rails expects float8, since PostgreSQL adds up a float4 in only six digits. "+keepsDigits)
	}
}

// keepClock gives a framework's TIMESTAMP columns the type without a zone.
func (y typist) keepClock(f framework, reason string) {
	const finest = 6
	for scale := range finest + 1 {
		timestamp := fmt.Sprintf("timestamp(%d)", scale)
		y.giveType(timestamp, timestamp, reason, func(c *column) bool { return c.table.framework == f })
	}
}
