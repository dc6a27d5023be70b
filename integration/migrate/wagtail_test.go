package migrate

import (
	"regexp"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/pgproxy"
)

const wagtailTables = `CREATE TABLE django_migrations (id INT PRIMARY KEY, app VARCHAR(99), name VARCHAR(99));
INSERT INTO django_migrations VALUES (1, 'wagtailsearch', '0009_remove_ngram_autocomplete');
CREATE TABLE django_content_type (id INT PRIMARY KEY); INSERT INTO django_content_type VALUES (1);
CREATE TABLE wagtailsearch_indexentry (id INT AUTO_INCREMENT PRIMARY KEY, object_id VARCHAR(50) NOT NULL, title_norm DOUBLE NOT NULL, content_type_id INT NOT NULL,
  autocomplete LONGTEXT, body LONGTEXT, title LONGTEXT NOT NULL, FULLTEXT (body), FOREIGN KEY (content_type_id) REFERENCES django_content_type (id));
SET foreign_key_checks = 0;
INSERT INTO wagtailsearch_indexentry VALUES (1, '7', 1, 1, 'Walrus', NULL, 'The walrus: a & b'), (2, '8', 1, 99, 'Orphan', NULL, 'Orphan');
SET foreign_key_checks = 1;
CREATE TABLE country (code VARCHAR(8) PRIMARY KEY); INSERT INTO country VALUES ('DE')`

func TestWagtailsSearchIndexIsComputedAtEachCutover(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	p.source.Script(t, wagtailTables)
	p.configure(applicationProfile + `tables = { "DB.wagtailsearch_indexentry" = "public.wagtailsearch_indexentry_mysql" }`)
	stream := p.follow()
	p.expect(0, "cutover", "--writes-stopped")
	stream.Wait(t)
	p.hasColumns("wagtailsearch_indexentry",
		"id integer, object_id character varying(50), title_norm double precision, content_type_id integer, autocomplete tsvector, title tsvector, body tsvector")
	p.rows("SELECT object_id, title || body @@ to_tsquery('walrus'), autocomplete @@ to_tsquery('simple', 'wal:*') FROM wagtailsearch_indexentry", "(7,t,t)")

	p.source.Exec(t, "UPDATE wagtailsearch_indexentry SET body = 'herring'")
	p.expect(0, "cutover", "--undo")
	p.holds("SELECT count(*) FROM pg_class WHERE relname = 'wagtailsearch_indexentry'", "0")

	// A table that Wagtail has made keeps its definition, and loses the entries that its migrations left.
	p.target.Exec(t, `CREATE TABLE wagtailsearch_indexentry (id serial, object_id text, title_norm float8, content_type_id int,
		autocomplete tsvector, title tsvector, body tsvector, title_text text NOT NULL, body_text text NOT NULL);
		INSERT INTO wagtailsearch_indexentry (object_id, title_text, body_text) VALUES ('3', 'Home', '')`)
	p.follow()
	printed := p.expect(0, "cutover", "--writes-stopped").Stdout
	p.rows("SELECT object_id, body @@ to_tsquery('herring'), body_text FROM wagtailsearch_indexentry", "(7,t,herring)")

	// The statement that is listed for a key that ignores case lets a later migration refer to it.
	const later = "CREATE TABLE office (country varchar(8) REFERENCES country (code))"
	p.refuses(later, "cannot be implemented")
	p.target.Exec(t, regexp.MustCompile(`ALTER TABLE .* TYPE varchar\(8\)`).FindString(printed), later)
}
