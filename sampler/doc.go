// Package sampler starts a program under the sampling agent, and reads what
// the agent wrote.
//
// The agent is C, embedded as source and compiled on first use. It runs on
// Linux x86-64; measurements can be read anywhere.
package sampler
