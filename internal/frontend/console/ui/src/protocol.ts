// What the server's routes reply with. Values of a result are always text, so that none is rounded.

export type Dialect = "standard" | "pinot";
export type Confidence = "exact" | "estimated" | "low";

export interface Session {
	user: string;
	version: string;
	examples: { title: string; sql: string }[];
}

export interface Language {
	keywords: string[];
	options: string[];
	functions: { names: string[]; dialect?: Dialect; signatures?: string[]; help: string }[];
}

export interface Column {
	name: string;
	type: string;
	numeric: boolean;
}

/** NULL, a value, or the start of a long one. */
export type Cell = null | string | { start: string; bytes: number };

/** An operator in stageStats. */
export interface OperatorStats {
	[counter: string]: unknown;
	type: string;
	operator?: string;
	detail?: string;
	stage?: number;
	parallelism?: number;
	emittedRows?: number;
	estimatedRows?: number;
	estimateConfidence?: Confidence;
	selfExecutionTimeUs?: number;
	memoryBytes?: number;
	peakMemoryBytes?: number;
	spilledBytes?: number;
	numDocsScanned?: number;
	serializedBytes?: number;
	children?: OperatorStats[];
}

/** By stage. */
export type Coverage = ({ responded: number; mergeFailed: number; missing: number } | null)[];

export interface BrokerResponse {
	requestId: string;
	exceptions: { message: string; errorCode: number }[];
	warnings: string[];
	numRowsResultSet: number;
	numRowsAffected?: number;
	timeUsedUs: number;
	stageStats?: OperatorStats;
	streamStatsCoverage?: Coverage;
}

export const cancelledCode = 503;

export interface Ending {
	columns: Column[] | null;
	prose: boolean;
	succeeded: number;
	elapsedUs: number;
	place: number | null;
	response: BrokerResponse;
}

export interface Problem {
	message: string;
	place: number;
}

export interface LiveQuery {
	requestId: string;
	protocol: string;
	sql: string;
	state: "planning" | "queued" | "running";
	timeUsedMs: number;
	numDocsScanned: number;
	numDocsToScan: number;
	memoryBytes: number;
	spilledBytes: number;
	stageStats?: OperatorStats;
}
