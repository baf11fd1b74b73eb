// The server's JSON, as its OpenAPI document describes it.

/**
 * @typedef {object} ReceiverConfig
 * @property {string} source
 * @property {number} frequency_hz
 * @property {number} sample_rate_hz
 * @property {number | "auto" | "agc"} gain_db
 * @property {number} ppm
 * @property {boolean} bias_tee
 * @property {"off" | "i" | "q"} direct_sampling
 * @property {boolean} swap_iq
 * @property {boolean} remove_dc
 * @property {number} fft_size
 * @property {string} window
 * @property {number} overlap
 * @property {number} fps
 * @property {number} converter_offset_hz
 * @property {number | null} calibration_db
 * @property {SweepSpan | false | null} sweep
 * @property {number} sweep_dwell_s
 * @property {number} rewind_s
 * @property {boolean} [events]
 */

/** @typedef {{start_hz: number, stop_hz: number, bin_hz: number}} SweepSpan */
/** @typedef {{name: string, frequency_hz: number, bandwidth_hz?: number}} Bookmark */
/** @typedef {{name: string, start_hz: number, stop_hz: number, mode?: "am" | "nfm" | "wfm" | "usb" | "lsb" | "cw" | null}} Allocation */

/**
 * @typedef {object} Config
 * @property {Record<string, ReceiverConfig>} receivers
 * @property {boolean} private
 * @property {Bookmark[]} [bookmarks]
 * @property {Allocation[]} [band_plan]
 * @property {string} [itu_region]
 * @property {Rule[]} [rules]
 */

/**
 * @typedef {object} Capabilities
 * @property {string} kind
 * @property {string} name
 * @property {string | null} warning
 * @property {string | null} [page_url] of a remote site
 * @property {boolean} synthetic
 * @property {boolean} tunable
 * @property {boolean} sweep
 * @property {SweepSpan | null} last_sweep
 * @property {[number, number][]} frequency_ranges_hz
 * @property {number[]} gains_db
 * @property {boolean} agc
 * @property {boolean} bias_tee
 * @property {boolean} direct_sampling
 */

/** @typedef {{bin_hz: number, bins: number, hops: number, progress: number, revisit_s: number | null, holes_hz: number[][]}} SweepStatus */
/** @typedef {{state: string, error: string | null, samples_dropped: number, sweep?: SweepStatus | null} & GainStatus} Status */
/**
 * @typedef {object} GainStatus
 * @property {number | null} gain_in_use_db null under AGC, and where the source has no gain
 * @property {boolean} choosing_gain no frames come meanwhile
 * @property {number | null} headroom_db from the highest sample to full scale
 * @property {"too_high" | "too_low" | "good" | null} gain_verdict
 * @property {number | null} [tuning_uncertainty_hz]
 * @property {string | null} [dbm_unavailable] why the calibration does not apply
 */
/** @typedef {{owner: boolean, notes: boolean, emitters: boolean, max_integration_s: number}} Access */
/** @typedef {{fft_size: number, fft_bin_hz: number, shortest_burst_s: number, merge: string,
 *   encoding: string, refine_unavailable?: string}} AppliedView */

/**
 * @typedef {{type: "config", config: Config, capabilities: Capabilities}
 *   | {type: "status"} & Status
 *   | {type: "view"} & AppliedView
 *   | {type: "events" | "ongoing", events: RadioEvent[]}
 *   | {type: "error", code: string, message: string}} Message
 */

/**
 * @typedef {object} Measurement
 * @property {number} bin_hz
 * @property {number} noise_bandwidth_hz
 * @property {number | null} gain_db
 * @property {number | null} calibration_db
 * @property {boolean} partial
 * @property {boolean} [isBound] the page measured bins that were merged by their maximum
 * @property {number} bandwidth_hz
 * @property {number} channel_power_dbfs
 * @property {number} density_dbfs_hz
 * @property {number} occupied_bandwidth_hz
 * @property {number} occupied_start_hz
 * @property {number} occupied_stop_hz
 * @property {number} floor_dbfs
 * @property {{frequency_hz: number, level_dbfs: number, carrier: boolean}[]} peaks
 */

/**
 * @typedef {object} SpectrumReply
 * @property {number} time
 * @property {number} duration_s
 * @property {number} ffts
 * @property {number} start_hz
 * @property {number} bin_hz
 * @property {number} noise_bandwidth_hz
 * @property {number | null} gain_db
 * @property {number | null} calibration_db
 * @property {boolean} clipping
 * @property {(number | null)[]} [mean_dbfs]
 * @property {(number | null)[]} [frame_peak_dbfs]
 */

/**
 * @typedef {object} IntegrationProgress
 * @property {string} key
 * @property {string | null} name
 * @property {"running" | "done" | "interrupted"} state
 * @property {string | null} reason
 * @property {boolean} kept
 * @property {string | null} storage_error
 * @property {number} seconds
 * @property {number} done_s
 * @property {number} repeat
 * @property {number} parts
 * @property {number} [part]
 * @property {number} frequency_hz
 * @property {number} span_hz
 * @property {number} fft_bin_hz
 */

/** The fields of the spectrum are there once `done_s` is above 0.
 * @typedef {IntegrationProgress & SpectrumReply} IntegrationReply */

/**
 * @typedef {object} KeptList
 * @property {IntegrationReply[]} integrations
 * @property {number} bytes
 * @property {number} quota_bytes
 * @property {string | null} storage_error
 */

/**
 * @typedef {object} Rule
 * @property {string} name
 * @property {string} [receiver]
 * @property {number} [start_hz]
 * @property {number} [stop_hz]
 * @property {number} [min_peak_dbfs]
 * @property {number} [min_snr_db]
 * @property {{frequency_hz: number, level_dbfs: number}[]} [mask]
 * @property {number} [min_duration_s]
 * @property {number} [max_duration_s]
 * @property {number} [holdoff_s]
 * @property {number} [before_s]
 * @property {number} [after_s]
 * @property {number} [max_capture_s]
 * @property {number} [min_bandwidth_hz]
 * @property {number} [max_bandwidth_hz]
 * @property {string | string[]} [modulation]
 * @property {number} [emitter]
 * @property {{frequency_hz: number, bandwidth_hz: number, name?: string}[]} [channels]
 * @property {"channel" | "audio" | "sigmf" | "raw" | false} [capture]
 * @property {string} [mode] of a capture of audio
 * @property {boolean} [announce]
 */

/**
 * @typedef {object} RadioEvent
 * @property {number} [id] none while it is under way
 * @property {number} time
 * @property {number} duration_s
 * @property {number} frequency_hz
 * @property {number} bandwidth_hz
 * @property {number} peak_dbfs
 * @property {number} peak_hz
 * @property {number} snr_db
 * @property {string[]} rules
 * @property {string | null} capture
 * @property {string[]} captures
 * @property {boolean} capture_truncated
 * @property {boolean} truncated
 * @property {boolean | null} clipping
 * @property {number | null} peak_dbm
 * @property {number | null} gain_db
 * @property {string | null} modulation
 * @property {string | null} coding
 * @property {number | null} levels
 * @property {number | null} symbol_rate_hz
 * @property {number | null} deviation_hz
 * @property {number | null} carrier_hz
 * @property {number[] | null} pulse_widths_s
 * @property {number[] | null} gap_widths_s
 * @property {string | null} rtl_433_flex
 * @property {number | null} emitter
 * @property {Record<string, unknown>[] | null} messages
 */

/**
 * @typedef {object} HistoryStatus
 * @property {"recording" | "off" | "stopped"} state
 * @property {string | null} error
 * @property {number | null} from
 * @property {number | null} to
 * @property {number} bytes
 * @property {number} quota_bytes
 * @property {number | null} hidden_until
 * @property {{row_s: number, from: number | null}[]} tiers
 */

/**
 * A receiver's entry in the `status` route.
 * @typedef {object} ReceiverStatus
 * @property {string} state
 * @property {string | null} [error]
 * @property {boolean} [synthetic]
 * @property {SweepStatus | null} [sweep]
 * @property {HistoryStatus} [history]
 * @property {{name: string | null, url: string | null, clock_offset_s: number | null,
 *   last_frame: number | null}} [site]
 * @property {{history_missing_s: number, error: string | null} | null} [replication]
 * @property {{from: number | null, to: number | null, capacity_s: number}} [rewind]
 * @property {{state: string, error: string | null, store_error: string | null}} [events]
 * @property {{count: number, bytes: number, missed: number, error: string | null}} [captures]
 * @property {{listed: number, new: number, silent: number, store_error: string | null} | null} [emitters]
 * @property {{saved: number, missed: number, error: string | null} | null} [recordings]
 */

/**
 * @typedef {object} HistoryTuning
 * @property {number} from
 * @property {number} to
 * @property {number} start_hz
 * @property {number} stop_hz
 * @property {number} bin_hz
 * @property {number | null} noise_bandwidth_hz
 * @property {number | null} gain_db
 * @property {number | null} calibration_db
 */

/**
 * The `band` route: an entry for each row, oldest first, with null in gaps.
 * @typedef {object} BandTrend
 * @property {number} from
 * @property {number} row_s
 * @property {number | null} threshold_db
 * @property {(number | null)[]} power
 * @property {(number | null)[]} occupancy
 * @property {(number | null)[]} duty
 * @property {(number | null)[]} observed_s
 * @property {(number | null)[]} gain_db
 * @property {(number | null)[]} calibration_db
 * @property {"lower" | "upper" | "approximate" | null} bound null if the shares are true ones
 * @property {string[]} bound_reasons
 * @property {number | null} noise_rise_db
 */

export {};
