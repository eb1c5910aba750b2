package replay

import "encoding/json"

// MarshalJSON gives the times in seconds.
func (p Prediction) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Workers  int     `json:"threads"`
		Greedy   float64 `json:"greedy_seconds"`
		Stealing float64 `json:"stealing_seconds"`
		Strict   float64 `json:"strict_seconds"`
		Relaxed  float64 `json:"relaxed_seconds"`
		Least    float64 `json:"least_seconds"`
		Most     float64 `json:"most_seconds"`
		Hopeful  bool    `json:"hopeful"`
	}{p.Workers, p.Greedy.Seconds(), p.Stealing.Seconds(), p.Strict.Seconds(), p.Relaxed.Seconds(), p.Least.Seconds(),
		p.Most.Seconds(), p.Hopeful})
}

// MarshalJSON gives the times in seconds.
func (w WhatIf) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Recorded        float64      `json:"recorded_seconds"`
		RecordedWorkers int          `json:"recorded_threads"`
		TaskCost        float64      `json:"task_cost_seconds"`
		Rough           bool         `json:"rough"`
		OutsideShare    float64      `json:"outside_share"`
		Predictions     []Prediction `json:"predictions"`
	}{w.Recorded.Seconds(), w.RecordedWorkers, w.TaskCost.Seconds(), w.Rough, w.OutsideShare, w.Predictions})
}
