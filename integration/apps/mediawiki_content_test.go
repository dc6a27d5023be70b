//go:build apps

package apps

import "fmt"

// firstContent is written once. The tables for it have bytes in MySQL and text in PostgreSQL.
var firstContent = []request{
	{"createaccount", fields{"username": "Zoë", "password": wikiPassword, "retype": wikiPassword, "createreturnurl": wikiAddress}},
	{"userrights", fields{"user": "Zoë", "add": "sysop|bot", "expiry": "infinite|2099-01-02T03:04:05Z"}},
	{"options", fields{"change": "nickname=Ädmin 🌍|gender=female"}},
	{"edit", fields{"title": "Template:Box", "text": "In a box"}},
	{"edit", fields{"title": "Category:Food", "text": "What can be eaten"}},
	{"edit", fields{"title": "Alpha", "text": `Made of marzipan, with a \ in it. {{Box}} [[Category:Food]]`}},
	{"edit", fields{"title": "Crème brûlée", "text": "#REDIRECT [[Alpha]]"}},
}

// editorialWork writes to most tables, under names that start with name.
func editorialWork(name string) []request {
	const text = "Über 🌍 [[Alpha]] [[Missing]] {{Box}} [[Category:Food|Sört]] [[Media:Old.svg]] https://example.com/a [[wikipedia:Y]] __NOTOC__"
	// The title ends up in the file's metadata, which is JSON with backslashes.
	drawing := func(width int) string {
		return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="1"><title>"%s" \ é</title></svg>`, width, name)
	}
	return []request{
		{"edit", fields{"title": name, "text": text, "summary": "Première"}},
		{"edit", fields{"title": name, "appendtext": " More.", "minor": "1"}},
		{"edit", fields{"title": "Template:Box", "text": "In the box of " + name}},
		{"move", fields{"from": name, "to": name + " moved"}},
		{"protect", fields{"title": name + " moved", "protections": "edit=sysop|move=sysop", "expiry": "infinite|2099-01-02T03:04:05Z"}},
		{"protect", fields{"title": name + " forbidden", "protections": "create=sysop"}},
		{"watch", fields{"titles": name + " moved", "expiry": "2099-01-02T03:04:05Z"}},
		{"edit", fields{"title": name + " doomed", "text": text}},
		{"delete", fields{"title": name + " doomed"}},
		{"createaccount", fields{"username": name + " vandal", "password": wikiPassword, "retype": wikiPassword, "createreturnurl": wikiAddress}},
		{"block", fields{"user": name + " vandal", "expiry": "infinite"}},
		{"upload", fields{"filename": name + ".svg", "file": drawing(1)}},
		{"upload", fields{"filename": name + " doomed.svg", "file": drawing(2)}},
		{"delete", fields{"title": "File:" + name + " doomed.svg"}},
	}
}

// reversals work on rows that were moved.
var reversals = []request{
	{"undelete", fields{"title": "Old doomed"}},
	{"undelete", fields{"title": "File:Old doomed.svg"}},
	{"unblock", fields{"user": "Old vandal"}},
	{"rollback", fields{"title": "Alpha", "user": "Zoë"}},
	{"edit", fields{"title": "Old moved", "appendtext": " Now with liquorice."}},
	{"watch", fields{"titles": "Old moved", "unwatch": "1"}},
}
