// Package frameworks tells from a database's tables what has made its schema, and knows that framework's habits.
package frameworks

import (
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/events"
)

// Framework is what has made a database's schema. It is empty if that is not recognised.
type Framework string

// The frameworks that are recognised.
const (
	Django    Framework = "Django"
	Rails     Framework = "Rails"
	Laravel   Framework = "Laravel"
	MediaWiki Framework = "MediaWiki"
	Prisma    Framework = "Prisma"
	Sequelize Framework = "Sequelize"
	Knex      Framework = "Knex"
	EFCore    Framework = "Entity Framework Core"
)

// DjangoLedger is the table in which Django records its migrations.
const DjangoLedger = "django_migrations"

// signature is a table, with some of its columns, that only one framework makes. The table may have a prefix.
type signature struct {
	framework Framework
	table     string
	columns   []string
}

var signatures = []signature{
	{Django, DjangoLedger, []string{"app", "name", "applied"}},
	{Rails, "ar_internal_metadata", []string{"key", "value"}},
	{Laravel, "migrations", []string{"migration", "batch"}},
	{MediaWiki, "updatelog", []string{"ul_key", "ul_value"}},
	{Prisma, "_prisma_migrations", []string{"checksum", "migration_name"}},
	{Sequelize, "sequelizemeta", []string{"name"}},
	{Knex, "knex_migrations", []string{"name", "batch"}},
	{EFCore, "__efmigrationshistory", []string{"MigrationId"}},
}

func (s signature) matches(t *events.Table) bool {
	return strings.HasSuffix(strings.ToLower(t.Name), s.table) &&
		!slices.ContainsFunc(s.columns, func(name string) bool { return t.ColumnIndex(name) < 0 })
}

// Recognise returns the framework of each database. One that shows two has none, since either might own a given table.
func Recognise(tables []*events.Table) map[string]Framework {
	found := map[string]Framework{}
	for _, t := range tables {
		i := slices.IndexFunc(signatures, func(s signature) bool { return s.matches(t) })
		if i < 0 {
			continue
		}
		if earlier, seen := found[t.Database]; seen && earlier != signatures[i].framework {
			found[t.Database] = ""
		} else {
			found[t.Database] = signatures[i].framework
		}
	}
	return found
}

// StoresUTC reports whether the framework, by default, writes a DATETIME in UTC whatever the server's zone.
func (f Framework) StoresUTC() bool {
	return f == Django || f == Rails || f == MediaWiki || f == Prisma
}

// DropsUniqueAsIndex reports whether its migrations remove a unique key by DROP INDEX, which PostgreSQL refuses for a constraint.
func (f Framework) DropsUniqueAsIndex() bool { return f == Rails || f == Prisma || f == EFCore }
