package plan

import (
	_ "embed" // for the page
	"html/template"
	"io"
	"sync"

	"github.com/replicant-cdc/replicant/internal/base/human"
	"github.com/replicant-cdc/replicant/internal/core/finding"
	"github.com/replicant-cdc/replicant/settings"
)

//go:embed report.html
var pageSource string

// pageTemplate is parsed when it is first needed, so that no other command pays for it at its start.
var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("report").Funcs(template.FuncMap{
		"headline": (*Report).headline, "route": (*Report).route, "gaps": (*Report).gaps, "lossGroups": (*Report).lossGroups,
		"total": Time.total, "stages": DDL.stages, "state": Table.state, "lossPlace": Loss.place,
		"place": Finding.place, "rows": Finding.rows, "effect": func(e Effect) string { return effectNames[e] },
		"alike": finding.Group, "count": human.Count, "row": human.Row, "seconds": human.Seconds, "roughly": roughly,
		"counted": func(n int, noun string) string { return human.Counted(int64(n), noun) },
		"size":    func(bytes int64) settings.Size { return settings.Size(bytes) },
	}).Parse(pageSource))
})

// WriteHTML writes the report as one page, which has no script and loads nothing.
func (r *Report) WriteHTML(w io.Writer) error { return pageTemplate().Execute(w, r) }
