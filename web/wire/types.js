// The server's JSON, as docs/api.md and docs/stream.md give it.

/**
 * @typedef {object} ReceiverConfig
 * @property {number} frequency_hz
 * @property {number} sample_rate_hz
 * @property {number | "auto"} gain_db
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
 */

/** @typedef {{name: string, frequency_hz: number, bandwidth_hz?: number}} Bookmark */
/** @typedef {{name: string, start_hz: number, stop_hz: number}} Allocation */

/**
 * @typedef {object} Config
 * @property {Record<string, ReceiverConfig>} receivers
 * @property {Bookmark[]} [bookmarks]
 * @property {Allocation[]} [band_plan]
 */

/**
 * @typedef {object} Capabilities
 * @property {string} kind
 * @property {string} name
 * @property {string | null} warning
 * @property {boolean} synthetic
 * @property {boolean} tunable
 * @property {[number, number][]} frequency_ranges_hz
 * @property {number[]} gains_db
 * @property {boolean} bias_tee
 * @property {boolean} direct_sampling
 */

/** @typedef {{state: string, error: string | null, samples_dropped: number}} Status */
/** @typedef {{owner: boolean, max_integration_s: number}} Access */
/** @typedef {{fft_size: number, fft_bin_hz: number, shortest_burst_s: number}} AppliedView */

/**
 * @typedef {{type: "config", config: Config, capabilities: Capabilities}
 *   | {type: "status"} & Status
 *   | {type: "view"} & AppliedView
 *   | {type: "error", code: string, message: string}} Message
 */

/**
 * @typedef {object} Measurement
 * @property {number} bin_hz
 * @property {number} noise_bandwidth_hz
 * @property {number} bandwidth_hz
 * @property {number} channel_power_dbfs
 * @property {number} density_dbfs_hz
 * @property {number} occupied_bandwidth_hz
 * @property {number} occupied_start_hz
 * @property {number} occupied_stop_hz
 * @property {number} floor_dbfs
 * @property {{frequency_hz: number, level_dbfs: number}[]} peaks
 */

/**
 * The fields of the spectrum are there once `done_s` is above 0.
 * @typedef {object} IntegrationReply
 * @property {string} key
 * @property {"running" | "done" | "interrupted"} state
 * @property {number} seconds
 * @property {number} done_s
 * @property {number} time
 * @property {number} start_hz
 * @property {number} bin_hz
 * @property {number} noise_bandwidth_hz
 * @property {number[]} [mean_dbfs]
 */

export {};
