/**
 * The daemon words most failures in English only. These say in Chinese what each means and what
 * to do. `tests/console/test_sentences.py` holds them against the daemon's source.
 */

import type { Schema } from "../core/schema";

/** Errors of the API and of jobs, and the findings of a pre-check, by code. */
export const CODES: Record<string, string> = {
  // Any request
  bad_request: "背包无法理解该请求，请刷新页面后重试。",
  catalog_damaged: "数据索引已损坏，请联系管理员重建。",
  catalog_failed: "无法读写数据索引，请检查磁盘后重试。",
  disk_failed: "磁盘读写失败，请检查磁盘是否已满或损坏。",
  foreign_host: "背包不接受此地址，请改用 IP 地址访问，或请管理员添加该域名。",
  foreign_origin: "请求来自其他网站，已被拒绝。请直接打开背包的地址。",
  internal_error: "采集服务内部出错。请在“系统 → 日志”下载诊断包，交给管理员。",
  invalid_page: "页码超出范围。",
  invalid_request: "填写的内容或所选的文件不符合要求，请检查后重试。",
  method_not_allowed: "背包不支持该操作，请刷新页面后重试。",
  not_found: "找不到所需的内容，请刷新页面后重试。",
  not_paired: "此浏览器尚未配对。",
  request_entity_too_large: "提交的内容过大，请减少所选的数据或文件。",
  too_many_attempts: "错误次数过多，请一分钟后再试。",
  wrong_code: "配对码错误或已过期。",

  // Recording and devices
  abandoned: "本次录制在开始前被取消。",
  busy: "正在录制或处理上一条数据，请结束后再试。",
  camera_offline: "相机没有画面，请检查线缆。",
  empty_take: "机器人没有发送关节数据，本条未保存。",
  gripper_offline: "夹爪未连接或没有响应，请检查线缆。",
  gripper_refused: "夹爪拒绝了该指令，请重新插拔后再试。",
  gripper_unusable: "该夹爪无法使用：型号不符，或无法区分左右。",
  invalid_fisheye: "鱼眼标定结果偏差过大，请重新标定。",
  invalid_travel: "测得的夹爪行程不合理，请重新标定。",
  no_such_prompt: "没有这条提示语，请刷新页面。",
  not_listed_yet: "本条已保存，但磁盘异常，待磁盘恢复后才会出现在列表中。",
  not_recording: "这条录制已经结束，或尚未开始。",
  not_stored: "标定结果未能写入夹爪，请重试。",
  voice_unavailable: "无法播放语音，请检查扬声器，或请管理员检查语音程序。",

  // Projects, tasks and episodes
  archived: "已归档的数据不在本机，需先恢复才能回放、导出或上传。",
  confirmation_needed: "该数据没有经过校验的远端副本，归档将销毁唯一的副本，需要确认。",
  damaged_file: "数据文件已损坏，请联系管理员修复。",
  discarded: "该数据已废弃，需先抢救才能使用。",
  episode_not_found: "找不到该数据，可能已被删除。",
  invalid_file: "文件无法读取，或内容与该数据不符。",
  name_mismatch: "输入的名称不一致，请完整输入后再删除。",
  name_taken: "该名称已被使用，请换一个。",
  newer_format: "该文件由更新版本的软件录制，请先升级本机软件。",
  no_raw_copy: "原始文件从未上传，因此无法恢复。",
  not_archived: "该数据并未归档，无需恢复。",
  not_discarded: "该数据并未废弃，无需抢救。",
  nothing_to_recover: "文件中没有可恢复的内容。",
  project_not_found: "找不到该项目，可能已被删除。",
  task_full: "该任务的数据编号已用完，请新建任务。",
  task_not_found: "找不到该任务，可能已被删除。",
  video_not_found: "该数据没有这路视频。",

  // The pre-check
  duplicate: "与另一条数据重复，已排除。",
  empty_instruction: "任务指令为空，请在回放页补写。",
  episode_too_long: "时长超过 LeRobot v2.1 的上限，请改用 LeRobot v3 格式。",
  failed: "审核未通过，已排除。",
  failed_subtask: "有子任务失败，它不会生成片段；整条数据是否保留取决于“子任务切分”选项。",
  mixed_modes: "所选数据的采集模式不同，请分开导出。",
  mixed_mounts: "所选数据的头显佩戴方式不同，请分开导出。",
  mixed_pictures: "所选数据的图像尺寸或校正方式不同，请分开导出。",
  mixed_robots: "所选数据的机器人配置不同，请分开导出。",
  no_calibration: "录制时夹爪尚未标定，无法计算开合度。",
  no_commands: "缺少可用的动作指令，请在“更多选项”中将“动作来源”改为“下一帧的状态”。",
  no_episodes: "本机没有可导出或上传的数据。",
  no_head_pose: "没有有效的头显位姿。",
  no_overlap: "各路数据在时间上没有重叠，无法对齐。",
  no_such_rows: "要导出的片段超出了该数据的范围。",
  no_tracker_pose: "有追踪器全程没有有效位姿。",
  short_subtask: "有子任务过短，不会生成片段。",
  start_pose: "手的起始位置超出了规定范围。",
  suspect: "带有质量标记，已排除。",
  unknown_camera: "要排除的相机不存在，请重新选择相机。",
  unnamed_subtask: "有子任务尚未命名，将只使用编号。",
  wrong_tactile_recipe: "触觉校正参数与图像尺寸不符，请换用正确的校正文件。",

  // Jobs
  cannot_append: "无法追加到已有的数据集，请使用与上次相同的格式和选项。",
  cannot_join: "这些视频无法合并，请关闭“合并视频文件”后重试。",
  constant_dimensions: "部分数值在整个数据集中没有变化，训练时无法归一化。",
  export_running: "另一项导出正在写入同一位置，请等待其结束。",
  exported_again: "部分数据在上次导出后被修改，已重新导出。",
  job_not_found: "背包已没有该作业的记录：可能已重启，或作业已过期。",
  kept: "部分数据已不在所选范围内，但仍保留在数据集中。",
  no_download: "没有可下载的文件：导出尚未完成，或下载已过期。",
  no_encoder: "视频编码器不可用，请换一种视频编码，或联系管理员。",
  no_room: "继续导出会占满磁盘，导致无法录制。请分批导出、改为上传，或先释放空间。",
  out_exists: "导出位置已有其他内容，无法写入。",
  taken_out: "部分数据已被删除或排除，现已移出数据集，其后的数据已重新编号。",
  too_many_jobs: "排队的作业过多，请稍后再试。",
  worker_killed: "后台进程意外退出，可能是内存不足，请重试。",

  // Uploads
  copy_not_verified: "部分数据在目的地上的副本未通过校验，因此没有归档。请检查目的地，或重新上传。",
  destination_not_found: "找不到该目的地，请在“系统 → 上传目的地”中添加。",
  destination_refused: "目的地拒绝了访问，请检查账号、密钥、权限、剩余空间，以及磁盘是否已挂载。",
  destination_unreachable: "无法连接目的地，请检查网络和地址后重试。",
  no_destination: "尚未选择上传目的地。",
  remote_copy_damaged: "目的地上的副本已损坏，未通过校验。",
  remote_copy_missing: "目的地上的副本已丢失或损坏。",
  remote_dataset_changed: "目的地上的数据集被改动或损坏，无法追加。请还原，或整体移走后重新上传。",
  remote_name_taken: "目的地上已有同名的另一条数据，请管理员为本背包设置新的设备 ID。",
  remote_outdated: "部分数据上传后被删除、判为未通过或修改，但目的地上的数据集没有随之更新。",
  too_many_destinations: "目的地数量已达上限，请先移除不用的。",
  upload_extra_missing: "本机缺少上传到此类目的地所需的组件，请联系管理员安装。",
  upload_running: "该任务正在上传，请在上传结束或取消后再归档。",

  // The fleet page
  campaign_not_found: "找不到该采集计划，可能已被删除。",
  ledger_failed: "无法读写台账，请联系管理员。",
};

export const FLAGS: Record<Schema<"FlagCode">, string> = {
  episode_too_short: "录制时间过短，可能是误触了按键。",
  missing_camera: "相机没有提供可用的画面，请检查线缆。",
  tracking_lost: "追踪丢失的时间过长，请让双手保持在头显视野内。",
  tracking_gap: "追踪曾短暂丢失，导出时会剪掉这一段。请让双手保持在头显视野内。",
  missing_tactile_recipe: "触觉传感器缺少校正参数。导出时请提供校正文件，或导出原始触觉图像。",
  non_monotonic_timestamp: "时间戳出现倒退或重复，请检查数据源的时钟。",
  non_finite_value: "数据中含有无效数值，请检查数据源。",
  invalid_image_shape: "画面尺寸与项目设置不符，请检查相机或头显的分辨率。",
  missing_configured_column: "机器人的一路数据从未发送或中途中断，请检查机器人程序。",
  invalid_vector_dim: "机器人数据的维度与项目设置不符，请检查机器人程序。",
  frame_count_mismatch: "转码后的视频帧数与数据表不一致，请联系管理员检查编码器。",
  camera_gap: "画面曾短暂中断，请检查线缆和背包负载。",
  low_frame_rate: "帧率低于设定值，请增加光照，或检查 USB 带宽。",
  bad_frames: "损坏的帧过多，请检查线缆和 USB 带宽。",
  frozen_camera: "画面曾停止变化，请重新插拔相机。",
  blurred_camera: "画面比标定时模糊，请擦拭镜头并检查对焦。",
  pose_jump: "追踪位置突然跳变，请避开反光物体和遮挡。",
  dropped_samples: "部分采样缺失或未能写入磁盘，请检查磁盘速度和背包负载。",
  rescued: "这条数据曾被废弃，后经人工抢救，内容可能不完整。",
};

/** A device's trouble has no code, so it is known by a part of its wording. */
export const DEVICE_TROUBLES: [english: string, chinese: string][] = [
  ["no travel is stored", "尚未标定行程，请到“系统 → 标定”完成标定。"],
  ["no good encoder samples", "收不到编码器数据，请重新插拔夹爪。"],
  ["check the gripper's cable", "未找到夹爪，请检查线缆。"],
  ["no headset has dialled", "头显尚未连接，请在头显应用中连接背包。"],
  ["no poses are coming", "收不到位姿，请在头显应用中勾选 Send，并保持头显唤醒。"],
  ["decimal commas", "无法读取位姿，请将头显的语言设为英语。"],
  ["the head has no valid pose", "没有头部位姿，请在头显应用中勾选 Head，并让头显看到周围环境。"],
  ["pose is frozen", "头部位姿停止更新，请唤醒头显并将应用切到前台。"],
  ["cannot tell the side", "无法区分追踪器的左右，请到“系统 → 标定”绑定。"],
  ["no video is coming", "收不到视频。官方应用需要已开通相机权限的企业版头显。"],
  ["no good pictures of this eye", "头显没有发送这只眼的有效画面。"],
  ["only damaged frames", "收到的全是坏帧，请检查线缆。"],
  ["pictures; set it to", "画面尺寸不符，请调整相机的分辨率。"],
  ["newer prompts took its place", "已被更新的提示语取代。"],
];

export const OTHERWISE = {
  failure: "操作未能完成，请重试；如仍失败，请将以下信息告知管理员。",
  device: "设备尚未就绪，请检查连接；如仍未恢复，请将以下信息告知管理员。",
};
