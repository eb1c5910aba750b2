// Package design holds only tests: of the layers in which packages import each other, and
// of the exported API, which a release promises. docs/architecture.md describes both.
package design
