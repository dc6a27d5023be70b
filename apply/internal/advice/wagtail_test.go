package advice

import (
	"slices"
	"testing"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/settings"
)

func TestWagtailsSearchIndex(t *testing.T) {
	site := []string{
		djangoTable,
		"shop.wagtailsearch_indexentry: id int key, object_id varchar(50), title_norm double, content_type_id int, autocomplete longtext, body longtext, title longtext",
	}
	own := []string{
		"cms.django_migrations: id int8, app varchar(255), name varchar(255), applied timestamptz",
		"cms.wagtailsearch_indexentry: id int4, object_id varchar(50), title_norm float8, content_type_id int4, autocomplete tsvector, body tsvector, title tsvector",
	}
	diverted := func(schema string, more ...string) []string {
		want := slices.Concat(more, []string{djangoTimes, inUTC, `tables."shop.wagtailsearch_indexentry" = "` + schema + `.wagtailsearch_indexentry_mysql"`})
		for _, name := range []string{"object_id", "autocomplete", "body", "title"} {
			want = append(want, `types."shop.wagtailsearch_indexentry.`+name+`" = "text"`)
		}
		return want
	}
	play(t, []scene{
		{name: "in a new schema", mysql: site, adjust: withPublic, want: diverted("public", `databases."shop" = "public"`)},
		{name: "in Wagtail's own", mysql: site, target: own, want: diverted("cms", `databases."shop" = "cms"`)},
		{
			name: "planned again", mysql: site, target: own, want: []string{djangoTimes, inUTC},
			given: settings.Target{
				Databases: map[string]string{"shop": "cms"}, Tables: map[string]string{"shop.wagtailsearch_indexentry": "cms.wagtailsearch_indexentry_mysql"},
			},
		},
		{name: "not in a replica", mysql: site, given: settings.Target{Profile: "replica"}},
		{name: "not where the user has placed it", mysql: site, want: []string{djangoTimes, inUTC},
			given: settings.Target{Tables: map[string]string{"shop.wagtailsearch_indexentry": "old.entries"}}},
		{name: "not on DSQL", mysql: site, want: []string{djangoTimes, inUTC}, adjust: func(in *Input) { in.Dialect = postgres.DSQL }},
	})
}
