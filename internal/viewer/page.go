package viewer

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"
)

//go:embed assets
var assets embed.FS

// asset returns an embedded file. Names come from the assets themselves, so a wrong one is a bug.
func asset(name string) string {
	text, err := assets.ReadFile("assets/" + name)
	if err != nil {
		panic(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n") // as a browser does before it checks a hash
}

// page returns the whole page and its Content-Security-Policy, which lets it run
// its own script and style and nothing else. With a recording, in base64, it may
// not even ask the server.
func page(recording string) (html, policy string) {
	script, style := link("main.js"), asset("frame.css")+asset("panes.css")
	hash := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	policy = fmt.Sprintf(
		"default-src 'none'; script-src %s; style-src %s; img-src data:; base-uri 'none'; form-action 'none'; "+
			"require-trusted-types-for 'script'", hash(script), hash(style))
	if recording == "" {
		policy += "; connect-src 'self'"
	}
	return strings.NewReplacer("{{policy}}", policy, "{{style}}", style, "{{script}}", script, "{{recording}}",
		recording).Replace(asset("page.html")), policy
}

// The only forms of import and export that the assets may use; eslint refuses others.
var (
	importLine = regexp.MustCompile(`(?m)^import (\{[^}]*\}) from "\./([\w-]+\.js)";$`)
	exportLine = regexp.MustCompile(`(?m)^export ((?:async function|function|const|class) (\w+))`)
)

// link joins a module and all that it imports into one script, since a page from
// file:// can load no modules. Each keeps a scope of its own. They must not form a cycle.
func link(main string) string {
	var script strings.Builder
	script.WriteString("const modules = {};\n")
	linked := map[string]bool{}
	var add func(name string)
	add = func(name string) {
		if linked[name] {
			return
		}
		linked[name] = true
		text := asset(name)
		for _, match := range importLine.FindAllStringSubmatch(text, -1) {
			add(match[2])
		}
		var exported []string
		for _, match := range exportLine.FindAllStringSubmatch(text, -1) {
			exported = append(exported, match[2])
		}
		text = exportLine.ReplaceAllString(importLine.ReplaceAllString(text, `const $1 = modules["$2"];`), "$1")
		fmt.Fprintf(&script, "{\n%smodules[%q] = { %s };\n}\n", text, name, strings.Join(exported, ", "))
	}
	add(main)
	return script.String()
}
